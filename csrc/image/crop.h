// Cuts boxes from a stack of images and resizes them to one size, colouring them on the way.
// The filter is a triangle that widens when shrinking, so it interpolates linearly and does not alias.
#pragma once

#include "core/tensor.h"

// A row of `boxes`. The image counts from 1. Edges are in pixels from the top left corner, and may lie outside the
// image, whose border then repeats. A box whose edges are swapped is mirrored.
enum { BOX_IMAGE, BOX_LEFT, BOX_RIGHT, BOX_TOP, BOX_BOTTOM, BOX_FIELDS };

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
