#include "nn/panel_filter_cpu.h"

// Results made together. The sides of a 224 x 224 image's maps are all multiples of it.
enum { RUN = 7 };

INLINE void filter_run(PanelFilter f, const float *input, const float *shift, float *out, int64_t first, int run) {
  static const float padding[PANEL];
  const int stride = (int)f.stride, last = (run - 1) * stride + 2;
  const int64_t left = first * stride - 1;
  for (int64_t lane = 0; lane < PANEL; lane += LANES) {
    Floats sums[RUN];
    UNROLLED for (int x = 0; x < run; x++) sums[x] = shift ? load(shift + lane) : splat(0);
    UNROLLED for (int64_t i = 0; i < 3; i++) {
      const float *row = input + (i * f.width + left + 1) * PANEL + lane;
      UNROLLED for (int64_t column = 0; column <= last; column++) {
        const bool outside = (column == 0 && left < 0) || (column == last && left + last >= f.width);
        const Floats value = load(outside ? padding : row + (column - 1) * PANEL);
        UNROLLED for (int64_t j = 0; j < 3; j++) {
          const int64_t x = (column - j) / stride;
          if (column >= j && (column - j) % stride == 0 && x < run)
            sums[x] += value * load(f.taps + (3 * i + j) * PANEL + lane);
        }
      }
    }
    UNROLLED for (int x = 0; x < run; x++)
        store(out + (first + x) * PANEL + lane, shift ? activated(f.activation, sums[x]) : sums[x]);
  }
}

INLINE void filter_rows(PanelFilter f, int stride, int64_t rows, const float *input, const float *shift, float *out) {
  f.stride = stride;
  for (int64_t y = 0; y < rows; y++, input += stride * f.width * PANEL, out += f.out_width * PANEL) {
    if (f.out_width < RUN)
      for (int64_t x = 0; x < f.out_width; x++) filter_run(f, input, shift, out, x, 1);
    else // the last run overlaps the one before
      for (int64_t x = 0; x < f.out_width; x += RUN) filter_run(f, input, shift, out, MIN(x, f.out_width - RUN), RUN);
  }
}

void panel_filter(const PanelFilter *filter, int64_t rows, const float *input, const float *shift, float *out) {
  if (filter->stride == 1)
    filter_rows(*filter, 1, rows, input, shift, out);
  else
    filter_rows(*filter, 2, rows, input, shift, out);
}

// One input pixel, which lies `down` and `across` from the centre of the result at `gradient`.
INLINE void take_pixel_back(PanelFilter f, int down, int across, const float *gradient, float *input, Floats *sums) {
  const int stride = (int)f.stride;
  const Floats value = load(input);
  Floats total = splat(-0.0F); // unlike +0, the compiler need not add it
  UNROLLED for (int64_t i = 0; i < 3; i++) {
    Floats row_total = splat(-0.0F);
    UNROLLED for (int64_t j = 0; j < 3; j++) {
      const int64_t y = down + 1 - i, x = across + 1 - j;
      if (y % stride != 0 || x % stride != 0) continue;
      const Floats incoming = load(gradient + (y / stride * (f.out_width + 2) + x / stride) * PANEL);
      sums[1 + 3 * i + j] += incoming * value;
      row_total += incoming * load(f.taps + (3 * i + j) * PANEL);
    }
    if ((down + 1 - i) % stride == 0) total += row_total;
  }
  total = through_activation(f.activation, value, total);
  sums[0] += total;
  store(input, total);
}

INLINE void take_row_back(PanelFilter f, int stride, int down, const float *gradient, float *input, float *all_sums) {
  f.stride = stride;
  Floats sums[1 + TAPS];
  UNROLLED for (int64_t i = 0; i <= TAPS; i++) sums[i] = splat(0);
  int64_t x = 0;
  for (; x + stride <= f.width; x += stride, gradient += PANEL)
    UNROLLED for (int across = 0; across < stride; across++)
        take_pixel_back(f, down, across, gradient, input + (x + across) * PANEL, sums);
  if (x < f.width) take_pixel_back(f, down, 0, gradient, input + x * PANEL, sums);
  UNROLLED for (int64_t i = 0; i <= TAPS; i++) store(all_sums + i * PANEL, load(all_sums + i * PANEL) + sums[i]);
}

void panel_filter_gradient(const PanelFilter *filter, int64_t top, int64_t bottom, const float *gradient, float *input,
                           float *sums) {
  for (int64_t y = top; y < bottom; y++, input += filter->width * PANEL) {
    const int64_t row = filter->stride == 1 ? y - top : y / 2 - top / 2;
    for (int64_t lane = 0; lane < PANEL; lane += LANES) {
      PanelFilter f = *filter;
      f.taps += lane;
      const float *centre = gradient + row * (f.out_width + 2) * PANEL + lane;
      if (f.stride == 1)
        take_row_back(f, 1, 0, centre, input + lane, sums + lane);
      else if (y % 2 == 0)
        take_row_back(f, 2, 0, centre, input + lane, sums + lane);
      else
        take_row_back(f, 2, 1, centre, input + lane, sums + lane);
    }
  }
}
