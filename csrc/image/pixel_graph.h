// The graph of a blurred image, in which each pixel is joined to its eight neighbours.
// An edge is 4 * owner + direction, where the owner is the top left pixel of the 2 x 2 cell that holds the edge.
// Its cost is kept squared, which orders edges in the same way.
#pragma once

#include "core/keyed_sort.h"
#include "core/tensor.h"

enum { RIGHT, DOWN, FALLING, RISING, DIRECTIONS };

typedef struct {
  int64_t height, width, channels;
  const double *values; // height x channels x width
  uint8_t *set_aside;   // for each pixel, a bit for each of its edges that is not queued
} PixelGraph;

// How far an edge's two ends lie from its owner, in rows and in columns.
INLINE int from_row(int direction) {
  return direction == RISING;
}
INLINE int to_row(int direction) {
  return direction == DOWN || direction == FALLING;
}
INLINE int to_column(int direction) {
  return direction != DOWN;
}

INLINE double edge_cost(const PixelGraph *graph, int64_t y, int64_t x, int direction) {
  const int64_t pitch = graph->channels * graph->width;
  const double *from = graph->values + (y + from_row(direction)) * pitch + x;
  const double *to = graph->values + (y + to_row(direction)) * pitch + x + to_column(direction);
  double cost = 0;
  for (int64_t at = 0; at < pitch; at += graph->width) cost += (from[at] - to[at]) * (from[at] - to[at]);
  return cost;
}

// Edges are queued in bands of cost: 32 to each doubling from 2^-48 to 2^16, with 0 and the rest in the outer ones.
enum { BANDS = 2048 };

INLINE int band_of(uint64_t cost_bits) {
  return (int)clamp_index((int64_t)(cost_bits >> 47) - ((1023 - 48) << 5), cost_bits != 0, BANDS - 1);
}
