#pragma once

#include <stdbool.h>
#include <stddef.h>

// In order of promotion.
typedef enum { BOOL, UINT8, INT8, UINT16, INT16, INT32, INT64, BFLOAT16, FLOAT32, FLOAT64, DTYPE_COUNT } DType;

extern const char *const dtype_names[DTYPE_COUNT + 1]; // ends with NULL

static inline size_t dtype_size(DType dtype) {
  static const unsigned char sizes[DTYPE_COUNT] = {1, 1, 1, 2, 2, 4, 8, 2, 4, 8};
  return sizes[dtype];
}

static inline bool dtype_is_float(DType dtype) {
  return dtype >= BFLOAT16;
}

// The type in which arithmetic on `dtype` is done: int64, float32 or float64.
static inline DType dtype_working(DType dtype) {
  if (!dtype_is_float(dtype)) return INT64;
  return dtype == FLOAT64 ? FLOAT64 : FLOAT32;
}

// Any float outranks any integer; two integers give the smallest type that holds both.
DType dtype_promote(DType a, DType b);

// The type that holds every value of this one's kind.
static inline DType dtype_widest(DType dtype) {
  return dtype_is_float(dtype) ? FLOAT64 : INT64;
}
