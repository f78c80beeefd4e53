#pragma once

#include "core/tensor.h"

// An unsigned number that orders as the value does.
INLINE uint64_t key_of_double(double value) {
  const uint64_t sign = UINT64_C(1) << 63, bits = bits_of_double(value + 0.0); // the sum turns -0 into 0
  if (value != value) return UINT64_MAX;
  return bits & sign ? ~bits : bits | sign;
}

INLINE uint64_t key_of_integer(int64_t value) {
  return (uint64_t)value ^ UINT64_C(1) << 63;
}

typedef struct SortKernels {
  // Overwrites `out`, whose last size is how many to keep. `source` has any strides.
  Status (*top_positions)(const Tensor *source, bool largest, Tensor *out);
} SortKernels;

// The positions, from 1, of the `count` largest or smallest elements along the last axis, best first.
// Equal elements keep their order, and NaN is larger than any number.
Status sort_top_positions(const Tensor *source, int64_t count, bool largest, Tensor *out);
