// Reductions and running sums. Floats accumulate in double, in an order that the thread count does not change.
#pragma once

#include "core/tensor.h"

typedef enum { REDUCE_SUM, REDUCE_PROD, REDUCE_MAX, REDUCE_MIN, REDUCE_ARGMAX, REDUCE_ARGMIN } Reduction;

extern const char *const reduction_names[]; // ends with NULL

// Each row is X(reduction, formula that takes `x` into `total`).
#define COMBINATIONS(X)                               \
  X(REDUCE_SUM, total + x)                            \
  X(REDUCE_PROD, (total)*x)                           \
  X(REDUCE_MAX, ((x > total) | (x != x)) ? x : total) \
  X(REDUCE_MIN, ((x < total) | (x != x)) ? x : total)

// Whether a later `x` takes the place of `best`.
#define DISPLACES(largest, x, best) ((best) == (best) && !((largest) ? (x) <= (best) : (x) >= (best)))

typedef struct ReduceKernels {
  // Both overwrite `out`. `source` has any strides.
  Status (*reduce)(Reduction reduction, const Tensor *source, Fold fold, Tensor *out);
  Status (*cumsum)(const Tensor *source, Fold fold, Tensor *out);
} ReduceKernels;

// Reduces the axes from `first` to `last`, which stay with size 1. NaN wins a maximum or minimum. Positions count
// from 1, and the first of equals wins. Sums and products of integers are int64.
Status reduce_axes(Reduction reduction, const Tensor *source, int first, int last, Tensor *out);

Status cumulative_sum(const Tensor *source, int axis, Tensor *out);
