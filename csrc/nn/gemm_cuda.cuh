// Batches of row-major matrix products by cuBLAS, in full precision: c = a b, or c += a b.
#pragma once

#include "core/cuda.cuh"

struct Matrices {
  const void *data;
  int64_t pitch; // elements from one stored row to the next
  bool transposed;
  int64_t batch_pitch;
};

Status cublas_start();

// `dtype` is float32 or float64, and `c` is dense.
Status gemm(DType dtype, int64_t batch, int64_t rows, int64_t columns, int64_t depth, Matrices a, Matrices b, bool add,
            void *c);
