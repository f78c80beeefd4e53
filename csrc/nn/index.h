// Reading and writing by position along one axis. Positions count from 1.
// An index is a vector, which picks whole slices, or has the shape of the picked values, and picks elements.
#pragma once

#include "core/tensor.h"

typedef struct IndexKernels {
  // All tensors are contiguous, and the int64 positions are in range. `fold` is the indexed tensor's.
  void (*gather)(const Tensor *source, Fold fold, int64_t picks, const Tensor *index, Tensor *out);
  // Adds in the order of the index, so sums repeat. The type is a working type.
  void (*scatter_add)(const Tensor *values, Fold fold, int64_t picks, const Tensor *index, Tensor *out);
  Status (*nonzero)(const Tensor *mask, Tensor *out);
} IndexKernels;

Status index_gather(const Tensor *source, int axis, const Tensor *index, Tensor *out);

// A copy of `base` to which `values` are added at `index`.
Status index_scatter_add(const Tensor *base, int axis, const Tensor *index, const Tensor *values, Tensor *out);

// The positions of the true elements of a mask, in row-major order.
Status index_nonzero(const Tensor *mask, Tensor *out);
