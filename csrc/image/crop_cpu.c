// Columns are filtered first, since whole rows can then be weighed and summed as they lie, whatever their channels.
#include "core/cpu.h"
#include "image/crop.h"

// With a palette, the last lane is the weight of what was measured.
typedef float Pixel __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float)), may_alias));

// Rows filtered together, so that their sums do not wait for one another.
enum { BAND = 8 };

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

// The part of an image that a box reads: all rows, and `width` pixels from `first`.
typedef struct {
  const Tensor *images;
  int64_t image, first, width;
  const Pixel *palette;
} Source;

// Adds two rows at a time, or the last one as two halves, to halve the trips to `sums`.
#define WEIGH_ROWS(Stored, Sum, value)                                                                      \
  for (int64_t k = 0; k < taps; k += 2) {                                                                   \
    const Stored *restrict a = (const Stored *)source.images->data + start + k * pitch;                     \
    const Stored *restrict b = k + 1 < taps ? a + pitch : a;                                                \
    const float of_a = weights[k] * (k + 1 < taps ? 1 : 0.5F), of_b = k + 1 < taps ? weights[k + 1] : of_a; \
    if (k == 0)                                                                                             \
      for (int64_t i = 0; i < count; i++) ((Sum *)sums)[i] = of_a * value(a[i]) + of_b * value(b[i]);       \
    else                                                                                                    \
      for (int64_t i = 0; i < count; i++) ((Sum *)sums)[i] += of_a * value(a[i]) + of_b * value(b[i]);      \
  }
#define COLOUR_OF(code) source.palette[code]

static void filter_columns(Source source, const Taps *rows, int64_t y, float *restrict sums) {
  const int64_t channels = source.palette ? 1 : source.images->size[3], count = source.width * channels;
  const int64_t pitch = source.images->size[2] * channels, taps = rows->count[y];
  const int64_t start = (source.image * source.images->size[1] + rows->first[y]) * pitch + source.first * channels;
  const float *weights = rows->weights + y * rows->pitch;
  if (source.palette) {
    WEIGH_ROWS(uint8_t, Pixel, COLOUR_OF)
  } else if (source.images->dtype == UINT8) {
    WEIGH_ROWS(uint8_t, float, (float))
  } else {
    WEIGH_ROWS(float, float, )
  }
}

// A band's rows after filter_columns, `pitch` floats apart. Their first pixel is column `first`, and has `depth`
// floats.
typedef struct {
  const float *values;
  int64_t rows, pitch, first, depth;
} Band;

// A pixel of under four channels is read and written with a part of the next, which then overwrites that part.
static void filter_rows(Band band, const Taps *columns, const Pixel *unmeasured, int64_t width, int64_t channels,
                        float *result) {
  for (int64_t x = 0; x < width; x++, result += channels) {
    const float *weights = columns->weights + x * columns->pitch;
    const float *pixel = band.values + (columns->first[x] - band.first) * band.depth;
    Pixel sums[BAND] = {0};
    for (int32_t k = 0; k < columns->count[x]; k++, pixel += band.depth)
      for (int r = 0; r < BAND; r++) sums[r] += weights[k] * *(const Pixel *)(pixel + r * band.pitch);
#pragma GCC unroll 8
    for (int r = 0; r < BAND; r++) {
      if (r == band.rows) break;
      Pixel sum = sums[r];
      if (unmeasured && sum[3] > 0)
        sum /= sum[3];
      else if (unmeasured)
        sum = *unmeasured;
      float *target = result + r * width * channels;
      if ((width - x) * channels >= 4)
        *(Pixel *)target = sum;
      else
        for (int c = 0; c < 3; c++)
          if (c < channels) target[c] = sum[c];
    }
  }
}

static Status crop(const Tensor *images, const Tensor *boxes, const Tensor *palette, Tensor *out) {
  const int64_t count = boxes->size[0], height = images->size[1], width = images->size[2];
  const int64_t out_height = out->size[1], out_width = out->size[2], channels = out->size[3],
                depth = palette ? 4 : channels;
  const double(*box)[BOX_FIELDS] = boxes->data;
  int64_t across = 0, down = 0;
  for (int64_t i = 0; i < count; i++) {
    across = MAX(across, out_width * (2 + most_taps(box[i][BOX_LEFT], box[i][BOX_RIGHT], width, out_width)));
    down = MAX(down, out_height * (2 + most_taps(box[i][BOX_TOP], box[i][BOX_BOTTOM], height, out_height)));
  }
  // Threads share the bands of a box only if there are too few boxes.
  const int threads = tensor_count(out) + tensor_count(images) > PARALLEL_GRAIN ? omp_get_max_threads() : 1;
  const int64_t bands = ceil_div(out_height, BAND), parts = MIN(ceil_div(threads, MAX(count, 1)), bands);
  TEMPORARY(tap_memory);
  TEMPORARY(band_memory);
  TRY(tensor_create(&tap_memory, host_device(), INT32, SIZES(threads, across + down)));
  TRY(tensor_create(&band_memory, host_device(), FLOAT32, SIZES(threads, BAND, width * depth + 4)));
  memset(band_memory.data, 0, band_memory.storage->bytes);

  Pixel colours[256] = {0};
  for (int code = 0; palette && code < 256; code++) {
    for (int c = 0; c < palette->size[1]; c++)
      colours[code][c] = ((const float *)palette->data)[code * palette->size[1] + c];
    colours[code][3] = 1;
  }
  const Pixel unmeasured = colours[0];
  colours[0] = (Pixel){0};

#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (int64_t task = 0; task < count * parts; task++) {
    const int64_t i = task / parts, part = task % parts, last = out_width - 1;
    int32_t *memory = (int32_t *)tap_memory.data + omp_get_thread_num() * tap_memory.stride[0];
    float *sums = (float *)band_memory.data + omp_get_thread_num() * band_memory.stride[0];
    const Taps columns = make_taps(box[i][BOX_LEFT], box[i][BOX_RIGHT], width, out_width, memory);
    const Taps rows = make_taps(box[i][BOX_TOP], box[i][BOX_BOTTOM], height, out_height, memory + across);
    const int64_t left = MIN(columns.first[0], columns.first[last]);
    const int64_t right = MAX(columns.first[0] + columns.count[0], columns.first[last] + columns.count[last]);
    const Source source = {images, (int64_t)box[i][BOX_IMAGE] - 1, left, right - left, palette ? colours : NULL};
    for (int64_t top = bands * part / parts * BAND; top < bands * (part + 1) / parts * BAND; top += BAND) {
      const Band band = {sums, MIN(BAND, out_height - top), band_memory.stride[1], left, depth};
      for (int64_t r = 0; r < band.rows; r++) filter_columns(source, &rows, top + r, sums + r * band.pitch);
      filter_rows(band, &columns, palette ? &unmeasured : NULL, out_width, channels,
                  (float *)out->data + i * out->stride[0] + top * out->stride[1]);
    }
  }
  return STATUS_OK;
}

const CropKernels FOR_ISA(crop_kernels) = {.crop = crop};
