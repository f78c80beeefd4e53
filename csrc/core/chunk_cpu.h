// Reads and writes runs of a tensor's elements in row-major order, whatever its strides and type, so that a kernel
// needs only dense loops in a few types.
#pragma once

#include "core/cpu.h"
#include "core/walk.h"

enum { CHUNK = 1024 };

typedef union {
  _Alignas(64) float float32[CHUNK];
  double float64[CHUNK];
  int64_t int64[CHUNK];
} Chunk;

#define chunk_read FOR_ISA(chunk_read)
#define chunk_write FOR_ISA(chunk_write)

// Where element `first` lies, if the run from it is dense and of type `dtype`; otherwise NULL.
static inline void *walk_in_place(const Walk *walk, int64_t first, DType dtype) {
  const bool dense = walk->rank == 1 && walk->stride[0] == 1 && walk->dtype == dtype;
  return dense ? walk->data + first * (int64_t)dtype_size(dtype) : NULL;
}

// Gives elements as `dtype`: in place, or else up to CHUNK of them in `buffer`.
const void *chunk_read(const Walk *walk, int64_t first, int64_t count, DType dtype, void *buffer);

void chunk_write(const Walk *walk, int64_t first, int64_t count, DType dtype, const void *values);
