// Cuts boxes from a stack of images and resizes them to one size, colouring them on the way.
// The filter is a triangle that widens when shrinking, so it interpolates linearly and does not alias.
#pragma once

#include "core/tensor.h"

// A row of `boxes`. The image counts from 1. Edges are in pixels from the top left corner, and may lie outside the
// image, whose border then repeats. A box whose edges are swapped is mirrored.
enum { BOX_IMAGE, BOX_LEFT, BOX_RIGHT, BOX_TOP, BOX_BOTTOM, BOX_FIELDS };

// The pixels that one output position reads along an axis. Their weights still have to be divided by their sum.
typedef struct {
  int32_t first, count;
  float start, pace;
} Filter;

INLINE Filter filter_at(double from, double to, int64_t size, int64_t out_size, int64_t position) {
  const double step = (to - from) / (double)out_size, radius = MAX(fabs(step), 1);
  const double centre = MIN(MAX(from + ((double)position + 0.5) * step, 0.5), (double)size - 0.5);
  const int64_t first = MAX((int64_t)(centre - radius + 0.5), 0), end = MIN((int64_t)(centre + radius + 0.5), size);
  return (Filter){(int32_t)first, (int32_t)(end - first), (float)(((double)first + 0.5 - centre) / radius),
                  (float)(1 / radius)};
}

INLINE float filter_weight(Filter filter, int32_t tap) {
  return MAX(1 - fabsf(filter.start + (float)tap * filter.pace), 0);
}

typedef struct CropKernels {
  // Overwrites `out`. Inputs are contiguous, boxes are float64 and valid, and the palette is float32 or NULL.
  Status (*crop)(const Tensor *images, const Tensor *boxes, const Tensor *palette, Tensor *out);
} CropKernels;

// Without a palette, images are count x height x width x (1 to 4 channels), uint8 or float32, and keep their scale.
// With a palette of 256 x (1 to 3 channels) they are count x height x width codes. Code 0 is "no measurement": it is
// left out of every average, and its colour shows only where there is nothing else.
// The result is float32, boxes x height x width x channels.
Status image_crop(const Tensor *images, const Tensor *boxes, const Tensor *palette, int64_t height, int64_t width,
                  Tensor *out);
