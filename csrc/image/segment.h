// Graph segmentation by Felzenszwalb and Huttenlocher (2004), with the conventions of scikit-image. Host only.
#pragma once

#include "core/tensor.h"

typedef struct {
  double scale, sigma;
  int64_t min_size;
} Segmentation;

// A row of extents: the first and last row and column, counted from 1, and the pixel count.
enum { EXTENT_TOP, EXTENT_BOTTOM, EXTENT_LEFT, EXTENT_RIGHT, EXTENT_PIXELS, EXTENT_FIELDS };

typedef struct SegmentKernels {
  // Overwrites `labels`. `image` is height x width x channels with any strides, and `unit` scales its values.
  Status (*felzenszwalb)(const Tensor *image, double unit, const Segmentation *settings, Tensor *labels,
                         int64_t *count);
  Status (*blur)(const Tensor *image, double unit, double sigma, Tensor *out);
} SegmentKernels;

// The Gaussian blur that segmentation starts with, of height x width x channels. `out` is float64 on the image's own
// scale, height x channels x width.
Status segment_blur(const Tensor *image, double sigma, Tensor *out);

// `labels` is int32, height x width, from 1 to `count` in the order in which segments are first met.
Status segment_felzenszwalb(const Tensor *image, const Segmentation *settings, Tensor *labels, int64_t *count);

// int32, a row for each label from 1 to `count`; all 0 for a label that is absent. Other labels are passed over.
Status segment_extents(const Tensor *labels, int64_t count, Tensor *out);
