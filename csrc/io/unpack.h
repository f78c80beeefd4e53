#pragma once

#include "core/tensor.h"

enum { MOST_MISSING_VALUES = 8 };

typedef struct {
  double scale, offset;
  double largest; // a result of greater magnitude is missing too
  double filler;  // what stands for a missing value or NaN
  int missing_count;
  double missing[MOST_MISSING_VALUES]; // as stored
} Packing;

// Turns contiguous float32 or float64 values on the host into what they stand for, in place and in one pass.
Status unpack_values(const Tensor *values, const Packing *packing);
