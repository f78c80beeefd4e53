// Counter-based random numbers: draw n of a stream is a pure function of the stream's key and n (SplitMix64), so
// results depend on neither the thread count nor the device.
#pragma once

#include "core/tensor.h"

typedef enum { DRAW_UNIFORM, DRAW_NORMAL } Distribution;

INLINE uint64_t random_bits(uint64_t key, uint64_t counter) {
  uint64_t z = key + (counter + 1) * UINT64_C(0x9E3779B97F4A7C15);
  z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
  return z ^ z >> 31;
}

// The key of the stream that `label` names under `key`.
INLINE uint64_t random_derive(uint64_t key, uint64_t label) {
  return random_bits(random_bits(label, 0) ^ key, 0);
}

INLINE double uniform_double(uint64_t bits) {
  return (double)(int64_t)(bits >> 11) * 0x1p-53;
}
INLINE float uniform_float(uint64_t bits) {
  return (float)(int32_t)(bits >> 40) * 0x1p-24F;
}

// Box and Muller's transform. The sine over half a turn has the distribution of the cosine over a whole one.
INLINE float normal_float(uint64_t bits) {
  const float radius = sqrtf(-2 * log_float(((float)(int32_t)(bits >> 33) + 0.5F) * 0x1p-31F));
  const float x = ((float)(int32_t)(bits & 0xFFFFFF) * 0x1p-24F - 0.5F) * 3.14159265F, x2 = x * x;
  const float tail = -1.0F / 5040 + x2 * (1.0F / 362880 - x2 * (1.0F / 39916800));
  return radius * x * (1 + x2 * (-1.0F / 6 + x2 * (1.0F / 120 + x2 * tail)));
}

typedef struct RandomKernels {
  // Overwrites `out`, which is split evenly among the streams; each row starts at its stream's counter.
  void (*fill)(Distribution distribution, const Tensor *streams, Tensor *out);
} RandomKernels;

// `streams` is contiguous int64, with a row (key, counter) for each stream.
Status random_fill(Distribution distribution, const Tensor *streams, DType dtype, int rank, const int64_t *size,
                   Tensor *out);
