// The eight neighbours of a pixel.
#pragma once

#include "core/scalar.h"

// Opposite directions differ in their lowest bit.
enum { DIRECTIONS = 8 };

typedef struct {
  int32_t height, width;
} Lattice;

// -1 beyond the border.
static inline int32_t neighbour_of(Lattice lattice, int32_t pixel, int direction) {
  static const int32_t down[DIRECTIONS] = {0, 0, 1, -1, 1, -1, 1, -1}, right[DIRECTIONS] = {1, -1, 0, 0, 1, -1, -1, 1};
  const int32_t y = pixel / lattice.width + down[direction], x = pixel % lattice.width + right[direction];
  return y < 0 || y >= lattice.height || x < 0 || x >= lattice.width ? -1 : y * lattice.width + x;
}

static inline float step_length(int direction) {
  return direction < 4 ? 1 : (float)M_SQRT2;
}
