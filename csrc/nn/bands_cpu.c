// Filters lie in the lanes. The gradient filters again, which costs less than remembering.
#include "nn/bands_cpu.h"

#include "core/lanes_cpu.h"

// A value for each tap, and then one for the bias.
typedef struct {
  Real of[BAND_TAPS + 1];
} Taps;

// One band of one column. The rows just outside it may be zeros beyond the image.
typedef struct {
  const float *top;
  int64_t rows, pitch;
  float above, below;
} Run;

// Gives the run's peak or sum, and leaves in `slopes` its gradient at the filters.
INLINE Real pool_run(Run run, const Taps *filter, bool peaks, Taps *slopes) {
  Real pooled = {0};
  Mask not_a_number = {0};
  Taps seen = {{{0}, splat(run.above), splat(run.top[0]), splat(1)}};
  *slopes = (Taps){0};
  for (int64_t y = 1; y <= run.rows; y++) {
    seen = (Taps){{seen.of[1], seen.of[2], splat(y < run.rows ? run.top[y * run.pitch] : run.below), seen.of[3]}};
    Real value = filter->of[BAND_TAPS];
    for (int k = 0; k < BAND_TAPS; k++) value += filter->of[k] * seen.of[k];
    if (peaks) {
      for (int k = 0; k <= BAND_TAPS; k++) slopes->of[k] = pick(value > pooled, seen.of[k], slopes->of[k]);
      pooled = most(pooled, value);
      not_a_number |= value != value;
    } else {
      for (int k = 0; k <= BAND_TAPS; k++) slopes->of[k] += (Real)((value > 0) & (Mask)seen.of[k]);
      pooled += most((Real){0}, value);
    }
  }
  return (Real)((Mask)pooled | not_a_number);
}

INLINE void pool_image(const Bands *bands, bool peaks, bool learning, int64_t image, int64_t first, float *out) {
  const int64_t height = bands->images->size[1], width = bands->images->size[2], rows = bands->rows;
  const int64_t count = bands->filters->size[1], lanes = count - first, pooled_width = peaks ? width : 1;
  const float share = peaks ? 1 : 1 / (float)(rows * width);
  const float *gradient = learning ? bands->gradient->data : NULL;
  Taps filter, total = {0};
  for (int k = 0; k <= BAND_TAPS; k++)
    filter.of[k] = load_up_to((const float *)bands->filters->data + k * count + first, lanes);
  for (int64_t top = 0, band = image * (height / rows); top + rows <= height; top += rows, band++) {
    const float *pixel = (const float *)bands->images->data + (image * height + top) * width;
    Real sum = {0};
    for (int64_t x = 0; x < width; x++, pixel++) {
      const Run run = {pixel, rows, width, top > 0 ? pixel[-width] : 0, top + rows < height ? pixel[rows * width] : 0};
      const int64_t at = (band * pooled_width + (peaks ? x : 0)) * count + first;
      Taps slopes;
      const Real pooled = pool_run(run, &filter, peaks, &slopes);
      sum += pooled;
      if (learning)
        for (int k = 0; k <= BAND_TAPS; k++) total.of[k] += load_up_to(gradient + at, lanes) * slopes.of[k];
      else if (peaks)
        store_up_to(out + at, lanes, pooled);
    }
    if (!learning && !peaks) store_up_to(out + band * count + first, lanes, sum * share);
  }
  for (int k = 0; learning && k <= BAND_TAPS; k++)
    store_up_to(out + (image * (BAND_TAPS + 1) + k) * count + first, lanes, total.of[k] * share);
}

void bands_run(const Bands *bands, Tensor *out) {
#pragma omp parallel for collapse(2) if (tensor_count(bands->images) > PARALLEL_GRAIN)
  for (int64_t image = 0; image < out->size[0]; image++) {
    for (int64_t first = 0; first < bands->filters->size[1]; first += LANES) {
      if (bands->peaks && bands->gradient)
        pool_image(bands, true, true, image, first, out->data);
      else if (bands->peaks)
        pool_image(bands, true, false, image, first, out->data);
      else if (bands->gradient)
        pool_image(bands, false, true, image, first, out->data);
      else
        pool_image(bands, false, false, image, first, out->data);
    }
  }
}
