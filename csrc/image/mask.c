#include "image/mask.h"

#include "image/neighbours.h"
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

// A binary heap of the pixels at the edge of Dijkstra's search, with the cheapest first. Places count from 1.
typedef struct {
  const float *total;
  int32_t *pixels, *places; // a pixel's place is 0 until it enters
  int32_t count;
} Frontier;

static void put(Frontier *frontier, int32_t place, int32_t pixel) {
  frontier->pixels[place] = pixel;
  frontier->places[pixel] = place;
}

static void promote(Frontier *frontier, int32_t pixel) {
  int32_t place = frontier->places[pixel] ? frontier->places[pixel] : ++frontier->count;
  for (; place > 1 && frontier->total[frontier->pixels[place / 2]] > frontier->total[pixel]; place /= 2)
    put(frontier, place, frontier->pixels[place / 2]);
  put(frontier, place, pixel);
}

static int32_t take_cheapest(Frontier *frontier) {
  const int32_t *pixels = frontier->pixels, cheapest = pixels[1], last = pixels[frontier->count--];
  int32_t place = 1;
  for (int32_t child = 2; child <= frontier->count; place = child, child *= 2) {
    child += child < frontier->count && frontier->total[pixels[child + 1]] < frontier->total[pixels[child]];
    if (frontier->total[pixels[child]] >= frontier->total[last]) break;
    put(frontier, place, pixels[child]);
  }
  put(frontier, place, last);
  return cheapest;
}

Status mask_geodesic(const Tensor *mask, const Tensor *cost, Tensor *out) {
  TEMPORARY(dense);
  TEMPORARY(costs);
  TEMPORARY(heap);
  TRY(dense_mask(mask, &dense));
  TRY(tensor_require_host(cost, "measuring a mask"));
  REQUIRE(tensor_same_shape(mask, cost), "%s costs do not fit a %s mask", SHAPE_OF(cost), SHAPE_OF(mask));
  const int32_t pixels = (int32_t)tensor_count(mask);
  TRY(tensor_dense(cost, FLOAT32, &costs));
  TRY(tensor_create(&heap, host_device(), INT32, SIZES(2, pixels + 1)));
  TRY(tensor_fill(&heap, 0));
  TRY(tensor_create_like(out, mask, FLOAT32));
  const Lattice lattice = {mask->size[0], mask->size[1]};
  const float *price = costs.data;
  float *total = out->data;
  Frontier frontier = {total, heap.data, (int32_t *)heap.data + pixels + 1, 0};
  for (int32_t pixel = 0; pixel < pixels; pixel++) {
    REQUIRE(price[pixel] >= 0, "costs must be 0 or more, not %g", price[pixel]);
    total[pixel] = ((const uint8_t *)dense.data)[pixel] ? 0 : INFINITY;
    if (total[pixel] == 0) promote(&frontier, pixel);
  }
  while (frontier.count > 0) {
    const int32_t pixel = take_cheapest(&frontier);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
      const int32_t other = neighbour_of(lattice, pixel, direction);
      if (other < 0) continue;
      const float through = total[pixel] + step_length(direction) * (price[pixel] + price[other]) / 2;
      if (through >= total[other]) continue;
      total[other] = through;
      promote(&frontier, other);
    }
  }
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
