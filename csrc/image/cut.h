// Divides an image in two along its edges, by a minimum cut. Host only.
#pragma once

#include "core/tensor.h"

typedef struct {
  double smoothness, contrast;
} CutCosts;

// Gives the smallest mask that maximises the sum of `preference` inside it, less the cost of its boundary. Parting two
// of the eight neighbours at a distance d, whose `guide` differs by a root mean square of g over its channels, costs
//   smoothness / d * (CUT_FLOOR + 1 / (1 + (g / d / contrast)^2)).
// `preference` is height x width and `guide` height x width x channels.
Status image_cut(const Tensor *preference, const Tensor *guide, const CutCosts *costs, Tensor *out);

#define CUT_FLOOR 0.05
