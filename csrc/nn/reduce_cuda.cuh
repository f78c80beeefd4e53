#pragma once

#include "core/cuda.cuh"

extern "C" {
#include "nn/reduce.h"
}

#define COMBINE_CASE(reduction, formula) \
  case reduction: return formula;

template <typename Value> __device__ Value combine(Reduction reduction, Value total, Value x) {
  switch (reduction) {
  default: return total; COMBINATIONS(COMBINE_CASE)
  }
}
