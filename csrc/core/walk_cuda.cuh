// Reads and writes a tensor's elements by their row-major index, whatever its strides and type.
#pragma once

#include "core/cuda.cuh"

extern "C" {
#include "core/walk.h"
}

__device__ inline int64_t offset_of(const Walk &walk, int64_t index) {
  int64_t offset = 0;
  for (int axis = walk.rank - 1; axis > 0; axis--) offset += peel(index, walk.size[axis]) * walk.stride[axis];
  return offset + index * walk.stride[0];
}

template <typename Value> __host__ __device__ Value load_element(const void *data, DType dtype, int64_t at) {
  switch (dtype) {
  case BOOL:
  case UINT8: return (Value)((const uint8_t *)data)[at];
  case INT8: return (Value)((const int8_t *)data)[at];
  case UINT16: return (Value)((const uint16_t *)data)[at];
  case INT16: return (Value)((const int16_t *)data)[at];
  case INT32: return (Value)((const int32_t *)data)[at];
  case INT64: return (Value)((const int64_t *)data)[at];
  case BFLOAT16: return (Value)float_of_bfloat16(((const bfloat16 *)data)[at]);
  case FLOAT32: return (Value)((const float *)data)[at];
  default: return (Value)((const double *)data)[at];
  }
}

template <typename Value> __device__ Value read(const Walk &walk, int64_t index) {
  return load_element<Value>(walk.data, walk.dtype, offset_of(walk, index));
}

#define STORE_CASE(dtype, Element, formula) \
  case dtype: ((Element *)walk.data)[at] = (Element)(formula); break;

template <typename Value> __device__ void write(const Walk &walk, int64_t index, Value x) {
  const int64_t at = offset_of(walk, index);
  if constexpr (std::is_integral_v<Value>) {
    switch (walk.dtype) {
    default: break; STORED_FORMS(STORE_CASE, WRAPPED, WRAPPED)
    }
  } else {
    switch (walk.dtype) {
    default: break; STORED_FORMS(STORE_CASE, SATURATED_SMALL, SATURATED)
    }
  }
}

// Picks name<Value> for a working type.
#define FOR_WORKING_TYPE(dtype, name) \
  ((dtype) == FLOAT32 ? name<float> : (dtype) == FLOAT64 ? name<double> : name<int64_t>)
