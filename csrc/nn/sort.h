#pragma once

#include "core/tensor.h"

typedef struct SortKernels {
  // Overwrites `out`, whose last size is how many to keep. `source` has any strides.
  Status (*top_positions)(const Tensor *source, bool largest, Tensor *out);
} SortKernels;

// The positions, from 1, of the `count` largest or smallest elements along the last axis, best first.
// Equal elements keep their order, and NaN is larger than any number.
Status sort_top_positions(const Tensor *source, int64_t count, bool largest, Tensor *out);
