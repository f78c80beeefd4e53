// Row-major matrix products on raw memory: c = a b, or c += a b. Inside a parallel region they use one thread.
#pragma once

#include "core/cpu.h"
#include "core/status.h"

typedef struct {
  const void *data;
  int64_t pitch; // elements from one stored row to the next
  bool transposed;
} Matrix;

#define gemm_float32 FOR_ISA(gemm_float32)
#define gemm_float64 FOR_ISA(gemm_float64)

// They give false when the library could not get its working memory.
bool gemm_float32(int64_t rows, int64_t columns, int64_t depth, Matrix a, Matrix b, bool add, float *c, int64_t pitch);
bool gemm_float64(int64_t rows, int64_t columns, int64_t depth, Matrix a, Matrix b, bool add, double *c, int64_t pitch);

static inline Status gemm_status(bool succeeded) {
  return succeeded ? STATUS_OK : FAIL(STATUS_NO_MEMORY, "out of memory in a matrix product");
}
