// Where Winograd's squares lie in images and weights. Tiles are numbered through the batch in row-major order.
#pragma once

#include "core/tensor.h"
#include "nn/winograd_planes_cpu.h"

static inline int64_t count_tiles(const Tensor *images) {
  return images->size[0] * ceil_div(images->size[1], TILE) * ceil_div(images->size[2], TILE);
}

static inline char *pixel_at(const Tensor *images, int64_t image, int64_t y, int64_t x) {
  const int64_t *size = images->size;
  return (char *)images->data + ((image * size[1] + y) * size[2] + x) * size[3] * (int64_t)dtype_size(images->dtype);
}

// A margin of 1 gives the patch around the tile.
INLINE void find_tile(const Tensor *images, int64_t tile, int margin, void *outside, Square *square) {
  const int64_t height = images->size[1], width = images->size[2], side = TILE + 2 * margin;
  const int64_t across = ceil_div(width, TILE), down = ceil_div(height, TILE), image = tile / across / down;
  const int64_t top = tile / across % down * TILE - margin, left = tile % across * TILE - margin;
  const Tensor own = *images; // which no store to the square can change
  void **at = square->at;
  for (int64_t y = top; y < top + side; y++)
    for (int64_t x = left; x < left + side; x++)
      *at++ = y >= 0 && y < height && x >= 0 && x < width ? pixel_at(&own, image, y, x) : outside;
}

static inline void find_taps(float *filter, int64_t pitch, bool flipped, Square *square) {
  for (int tap = 0; tap < 9; tap++) square->at[tap] = filter + (flipped ? 8 - tap : tap) * pitch;
}

// The whole rows of pixels in which some tiles lie, and the one below.
static inline Ahead tiles_ahead(const Tensor *images, int64_t first, int64_t count) {
  const int64_t end = MIN(first + count, count_tiles(images));
  if (first >= end) return (Ahead){0};
  const int64_t across = ceil_div(images->size[2], TILE), down = ceil_div(images->size[1], TILE);
  const int64_t upper = first / across, lower = (end - 1) / across;
  const char *start = pixel_at(images, upper / down, upper % down * TILE, 0);
  const char *stop = pixel_at(images, lower / down, MIN(lower % down * TILE + TILE + 1, images->size[1]), 0);
  return (Ahead){.start = start, .bytes = stop - start, .runs = 1};
}

static inline Ahead taps_ahead(const float *weights, int64_t channels, int64_t filter, int64_t filters, int64_t channel,
                               int64_t count) {
  return (Ahead){.start = (const char *)(weights + filter * 9 * channels + channel),
                 .bytes = count * (int64_t)sizeof(float),
                 .runs = 9 * filters,
                 .pitch = channels * (int64_t)sizeof(float)};
}
