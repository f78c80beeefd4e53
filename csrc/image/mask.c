#include "image/mask.h"

#include "nn/elementwise.h"

enum { MOST_PIXELS = 1 << 28 };

static Status dense_mask(const Tensor *mask, Tensor *dense) {
  TRY(tensor_require_host(mask, "measuring a mask"));
  REQUIRE(mask->rank == 2 && mask->dtype == BOOL && tensor_count(mask) > 0 && tensor_count(mask) <= MOST_PIXELS,
          "a mask is bool, height x width, with 1 to 2^28 pixels, not %s %s", dtype_names[mask->dtype], SHAPE_OF(mask));
  return tensor_dense(mask, BOOL, dense);
}

// Gives the distance within each column.
static void sweep_columns(const uint8_t *mask, int64_t count, int64_t width, float *distance) {
  for (int64_t i = 0; i < count; i++) distance[i] = mask[i] ? 0 : i < width ? INFINITY : distance[i - width] + 1;
  for (int64_t i = count - width - 1; i >= 0; i--) distance[i] = MIN(distance[i], distance[i + width] + 1);
}

// The squared distance to one column's nearest pixel, along a row. It is the least of all from `start` to the next's.
typedef struct {
  double column, rise, start;
} Parabola;

// The lower envelope of Felzenszwalb and Huttenlocher (2012).
static void sweep_row(float *row, int64_t width, Parabola *envelope) {
  int64_t count = 0;
  for (int64_t x = 0; x < width; x++) {
    if (isinf(row[x])) continue;
    Parabola next = {(double)x, (double)row[x] * row[x], -INFINITY};
    for (; count > 0; count--) {
      const Parabola last = envelope[count - 1];
      next.start = ((next.rise - last.rise) / (next.column - last.column) + next.column + last.column) / 2;
      if (next.start > last.start) break;
    }
    envelope[count++] = next;
  }
  for (int64_t x = 0, k = 0; count > 0 && x < width; x++) {
    while (k + 1 < count && envelope[k + 1].start < (double)x) k++;
    const double across = (double)x - envelope[k].column;
    row[x] = (float)sqrt(across * across + envelope[k].rise);
  }
}

Status mask_distance(const Tensor *mask, Tensor *out) {
  TEMPORARY(dense);
  TEMPORARY(envelope);
  TRY(dense_mask(mask, &dense));
  const int64_t height = mask->size[0], width = mask->size[1];
  TRY(tensor_create(&envelope, host_device(), UINT8, SIZES(width, sizeof(Parabola))));
  TRY(tensor_create_like(out, mask, FLOAT32));
  sweep_columns(dense.data, height * width, width, out->data);
  for (int64_t y = 0; y < height; y++) sweep_row((float *)out->data + y * width, width, envelope.data);
  return STATUS_OK;
}

static int32_t root_of(int32_t *parent, int32_t pixel) {
  while (parent[pixel] != pixel) pixel = parent[pixel] = parent[parent[pixel]];
  return pixel;
}

// A parent always comes before its child, so a group's root is its first pixel.
static void join(int32_t *parent, int32_t a, int32_t b) {
  a = root_of(parent, a), b = root_of(parent, b);
  parent[MAX(a, b)] = MIN(a, b);
}

Status mask_components(const Tensor *mask, Tensor *labels, int64_t *count) {
  TEMPORARY(dense);
  TRY(dense_mask(mask, &dense));
  TRY(tensor_create_like(labels, mask, INT32));
  const int32_t pixels = (int32_t)tensor_count(mask), width = (int32_t)mask->size[1];
  const uint8_t *inside = dense.data;
  int32_t *parent = labels->data, found = 0;
  for (int32_t i = 0; i < pixels; i++) {
    if (!inside[i]) continue;
    parent[i] = i % width > 0 && inside[i - 1] ? parent[i - 1] : i;
    if (i >= width && inside[i - width]) join(parent, i, i - width);
  }
  // Parents turn into labels in order, so each pixel finds its parent's label in place.
  for (int32_t i = 0; i < pixels; i++) parent[i] = !inside[i] ? 0 : parent[i] == i ? ++found : parent[parent[i]];
  *count = found;
  return STATUS_OK;
}
