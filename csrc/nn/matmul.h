#pragma once

#include "core/tensor.h"

typedef struct MatmulKernels {
  // Overwrites the contiguous `out`. All are batch x rows x columns and float32, or all float64. No size is 0.
  // Each input matrix has a unit stride along its rows or its columns.
  Status (*multiply)(const Tensor *a, const Tensor *b, Tensor *out);
} MatmulKernels;

// Multiplies the matrices in the last two axes. The leading axes broadcast.
Status matmul(const Tensor *a, const Tensor *b, Tensor *out);

static inline bool matrix_is_row_major(const Tensor *m) {
  return m->stride[2] == 1 && m->stride[1] >= m->size[2];
}
