#pragma once

#include "core/tensor.h"

// A tensor's layout with its axes merged wherever they lie evenly in memory. It has at least one axis.
typedef struct {
  char *data;
  DType dtype;
  int rank;
  int64_t size[MAX_RANK], stride[MAX_RANK];
} Walk;

static inline Walk walk_over(const Tensor *tensor) {
  Walk walk = {(char *)tensor->data, tensor->dtype, 0, {1}, {1}};
  for (int axis = 0; axis < tensor->rank; axis++) {
    const int64_t size = tensor->size[axis], stride = tensor->stride[axis];
    if (size == 1) continue;
    if (walk.rank > 0 && walk.stride[walk.rank - 1] == stride * size)
      walk.size[walk.rank - 1] *= size;
    else
      walk.size[walk.rank++] = size;
    walk.stride[walk.rank - 1] = stride;
  }
  walk.rank = MAX(walk.rank, 1);
  return walk;
}

// How a value `x` goes into an integer type. A float is truncated and saturates, and NaN becomes 0. An integer wraps.
#define SATURATED(low, high) \
  (x != x ? 0 : x <= (__typeof__(x))(low) ? (low) : x >= (__typeof__(x))(high) ? (high) : (__typeof__(high))x)
#define SATURATED_SMALL(low, high) (int32_t)(x > (low) ? (x < (high) ? x : (high)) : x != x ? 0 : (low))
#define WRAPPED(low, high) x

// X(dtype, element, formula) stores an `x` of a working type. SMALL and LARGE are two of the rules above.
#define STORED_FORMS(X, SMALL, LARGE)                \
  X(BOOL, uint8_t, x != 0)                           \
  X(UINT8, uint8_t, SMALL(0, UINT8_MAX))             \
  X(INT8, int8_t, SMALL(INT8_MIN, INT8_MAX))         \
  X(UINT16, uint16_t, SMALL(0, UINT16_MAX))          \
  X(INT16, int16_t, SMALL(INT16_MIN, INT16_MAX))     \
  X(INT32, int32_t, LARGE(INT32_MIN, INT32_MAX))     \
  X(INT64, int64_t, LARGE(INT64_MIN, INT64_MAX))     \
  X(BFLOAT16, bfloat16, bfloat16_of_float((float)x)) \
  X(FLOAT32, float, x)                               \
  X(FLOAT64, double, x)
