#include "core/cpu.h"
#include "image/crop.h"

// With a palette, the last lane is the weight of what was measured.
typedef float Pixel __attribute__((vector_size(4 * sizeof(float))));

// Rows filtered together, so that their sums do not wait for one another.
enum { BAND = 8 };

typedef enum { CODES, BYTES, FLOATS } Source;

// Output position i reads `count[i]` pixels from `first[i]`, with the weights in row i.
typedef struct {
  int32_t *first, *count;
  float *weights;
  int64_t pitch;
} Taps;

static int64_t most_taps(double from, double to, int64_t size, int64_t out_size) {
  return MIN((int64_t)(2 * MAX(fabs(to - from) / (double)out_size, 1)) + 2, size);
}

static Taps make_taps(double from, double to, int64_t size, int64_t out_size, int32_t *memory) {
  const Taps taps = {memory, memory + out_size, (float *)(memory + 2 * out_size), most_taps(from, to, size, out_size)};
  for (int64_t i = 0; i < out_size; i++) {
    const Filter filter = filter_at(from, to, size, out_size, i);
    float *weights = taps.weights + i * taps.pitch, total = 0;
    for (int32_t k = 0; k < filter.count; k++) total += weights[k] = filter_weight(filter, k);
    for (int32_t k = 0; k < filter.count; k++) weights[k] /= total;
    taps.first[i] = filter.first;
    taps.count[i] = filter.count;
  }
  return taps;
}

INLINE Pixel read_pixel(Source source, const void *image, int64_t at, int channels, const Pixel *palette) {
  if (source == CODES) return palette[((const uint8_t *)image)[at]];
  Pixel pixel = {0};
  for (int c = 0; c < 4; c++) {
    const int64_t element = at * channels + MIN(c, channels - 1);
    pixel[c] = source == BYTES ? (float)((const uint8_t *)image)[element] : ((const float *)image)[element];
  }
  return pixel;
}

// Filters the rows from `top` to before `bottom` along their length. Row y goes to narrow[y * out_width].
INLINE void filter_rows(Source source, const Tensor *images, int64_t image, const Pixel *palette, const Taps *taps,
                        int64_t top, int64_t bottom, int64_t out_width, Pixel *narrow) {
  const int channels = source == CODES ? 1 : (int)images->size[3];
  for (int64_t y = top; y < bottom; y += BAND) {
    int64_t rows[BAND];
    for (int r = 0; r < BAND; r++) rows[r] = (image * images->size[1] + MIN(y + r, bottom - 1)) * images->size[2];
    for (int64_t x = 0; x < out_width; x++) {
      Pixel sums[BAND] = {0};
      for (int64_t k = 0; k < taps->count[x]; k++)
        for (int r = 0; r < BAND; r++)
          sums[r] += taps->weights[x * taps->pitch + k] *
                     read_pixel(source, images->data, rows[r] + taps->first[x] + k, channels, palette);
      for (int r = 0; r < BAND; r++) narrow[(y + r) * out_width + x] = sums[r];
    }
  }
}

static void filter_columns(const Pixel *narrow, const Taps *taps, const Pixel *unmeasured, const Tensor *out,
                           float *result) {
  const int64_t width = out->size[2], channels = out->size[3];
  for (int64_t y = 0; y < out->size[1]; y++) {
    for (int64_t x = 0; x < width; x++, result += channels) {
      Pixel sum = {0};
      for (int64_t k = 0; k < taps->count[y]; k++)
        sum += taps->weights[y * taps->pitch + k] * narrow[(taps->first[y] + k) * width + x];
      if (unmeasured) sum = sum[3] > 0 ? sum / sum[3] : *unmeasured;
      for (int c = 0; c < 4; c++)
        if (c < channels) result[c] = sum[c];
    }
  }
}

static Status crop(const Tensor *images, const Tensor *boxes, const Tensor *palette, Tensor *out) {
  const int64_t count = boxes->size[0], height = images->size[1], width = images->size[2];
  const int64_t out_height = out->size[1], out_width = out->size[2];
  const double(*box)[BOX_FIELDS] = boxes->data;
  int64_t across = 0, down = 0;
  for (int64_t i = 0; i < count; i++) {
    across = MAX(across, out_width * (2 + most_taps(box[i][BOX_LEFT], box[i][BOX_RIGHT], width, out_width)));
    down = MAX(down, out_height * (2 + most_taps(box[i][BOX_TOP], box[i][BOX_BOTTOM], height, out_height)));
  }
  const int threads = (int)clamp_index(count, 1, omp_get_max_threads());
  TEMPORARY(tap_memory);
  TEMPORARY(narrow_memory);
  TRY(tensor_create(&tap_memory, host_device(), INT32, SIZES(threads, across + down)));
  TRY(tensor_create(&narrow_memory, host_device(), FLOAT32, SIZES(threads, height + BAND, out_width, 4)));

  Pixel colours[256] = {0};
  for (int code = 0; palette && code < 256; code++) {
    for (int c = 0; c < palette->size[1]; c++)
      colours[code][c] = ((const float *)palette->data)[code * palette->size[1] + c];
    colours[code][3] = 1;
  }
  const Pixel unmeasured = colours[0];
  colours[0] = (Pixel){0};

#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (int64_t i = 0; i < count; i++) {
    int32_t *memory = (int32_t *)tap_memory.data + omp_get_thread_num() * tap_memory.stride[0];
    Pixel *narrow = (Pixel *)((float *)narrow_memory.data + omp_get_thread_num() * narrow_memory.stride[0]);
    const Taps columns = make_taps(box[i][BOX_LEFT], box[i][BOX_RIGHT], width, out_width, memory);
    const Taps rows = make_taps(box[i][BOX_TOP], box[i][BOX_BOTTOM], height, out_height, memory + across);
    const int64_t last = out_height - 1, image = (int64_t)box[i][BOX_IMAGE] - 1;
    const int64_t top = MIN(rows.first[0], rows.first[last]);
    const int64_t bottom = MAX(rows.first[0] + rows.count[0], rows.first[last] + rows.count[last]);
    if (palette)
      filter_rows(CODES, images, image, colours, &columns, top, bottom, out_width, narrow);
    else if (images->dtype == UINT8)
      filter_rows(BYTES, images, image, NULL, &columns, top, bottom, out_width, narrow);
    else
      filter_rows(FLOATS, images, image, NULL, &columns, top, bottom, out_width, narrow);
    filter_columns(narrow, &rows, palette ? &unmeasured : NULL, out, (float *)out->data + i * out->stride[0]);
  }
  return STATUS_OK;
}

const CropKernels FOR_ISA(crop_kernels) = {.crop = crop};
