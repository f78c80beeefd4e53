// On the CPU a `Real` is a register of neighbouring cells. Formulas written on it serve a device where it is one float.
#pragma once

#include "core/cpu.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

typedef Floats Real;
typedef int32_t Integers __attribute__((vector_size(sizeof(Floats))));
typedef Integers Mask; // all ones or all zeros in each lane

typedef float Four __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float)), may_alias));

INLINE Real load(const float *from) {
  return *(const Floats *)from;
}

INLINE void store(float *to, Real value) {
  *(Floats *)to = value;
}

INLINE Real splat(float value) {
  return value - (Real){0};
}

INLINE Real magnitude(Real value) {
  return (Real)((Integers)value & INT32_MAX);
}

INLINE Real lane_numbers(void) {
  static const float numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}

typedef uint32_t Bits __attribute__((vector_size(sizeof(Floats))));

// Two values in one, each cut to a bfloat16.
INLINE Real join_halves(Real first, Real second) {
  return (Real)(((Bits)first & 0xFFFF0000U) | (Bits)second >> 16);
}

INLINE Real first_half(Real joined) {
  return (Real)((Bits)joined & 0xFFFF0000U);
}

INLINE Real second_half(Real joined) {
  return (Real)((Bits)joined << 16);
}

typedef uint16_t Halves __attribute__((vector_size(LANES * sizeof(bfloat16)), aligned(sizeof(bfloat16)), may_alias));

INLINE Real load_bfloat16(const bfloat16 *from) {
  const Halves halves = *(const Halves *)from;
#if defined(__AVX512F__)
  return second_half((Real)_mm512_cvtepu16_epi32((__m256i)halves));
#elif defined(__AVX2__)
  return second_half((Real)_mm256_cvtepu16_epi32((__m128i)halves));
#else
  return second_half((Real) __builtin_convertvector(halves, Bits));
#endif
}

INLINE void store_bfloat16(bfloat16 *to, Real value) {
  const Bits bits = (Bits)value, is_nan = (Bits)(value != value);
  *(Halves *)to = __builtin_convertvector(((bits + 0x7FFF + (bits >> 16 & 1)) | is_nan) >> 16, Halves);
}

// These two touch only the first `count` floats, of which there may be more than a register holds.
INLINE Real load_up_to(const float *from, int64_t count) {
  if (__builtin_expect(count >= LANES, 1)) return load(from);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps((1 << count) - 1, from);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < (float)count));
#else
  Real value = {0};
  for (int lane = 0; lane < count; lane++) value[lane] = from[lane];
  return value;
#endif
}

INLINE void store_up_to(float *to, int64_t count, Real value) {
  if (__builtin_expect(count >= LANES, 1)) {
    store(to, value);
    return;
  }
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, (1 << count) - 1, value);
#elif defined(__AVX2__)
  _mm256_maskstore_ps(to, (__m256i)(lane_numbers() < (float)count), value);
#else
  for (int lane = 0; lane < count; lane++) to[lane] = value[lane];
#endif
}

INLINE Real pick(Mask mask, Real chosen, Real otherwise) {
#if defined(__AVX512F__)
  return _mm512_mask_blend_ps(_mm512_movepi32_mask((__m512i)mask), otherwise, chosen);
#elif defined(__AVX2__)
  return _mm256_blendv_ps(otherwise, chosen, (__m256)mask);
#else
  return (Real)((mask & (Integers)chosen) | (~mask & (Integers)otherwise));
#endif
}

// `least` and `most` give `b` if either is NaN.
INLINE Real least(Real a, Real b) {
#if defined(__AVX512F__)
  return _mm512_min_ps(a, b);
#elif defined(__AVX2__)
  return _mm256_min_ps(a, b);
#else
  return pick(a < b, a, b);
#endif
}

INLINE Real most(Real a, Real b) {
#if defined(__AVX512F__)
  return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
  return _mm256_max_ps(a, b);
#else
  return pick(a > b, a, b);
#endif
}

// Of two magnitudes, by their bits, among which NaN is the largest.
INLINE Real larger_size(Real a, Real b) {
#if defined(__AVX512F__)
  return (Real)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (Real)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
  return pick((Integers)a > (Integers)b, a, b);
#endif
}

enum { ALL_LANES = (1 << LANES) - 1 };

// One bit for each lane.
INLINE int lanes_set(Mask mask) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask((__m512i)mask);
#elif defined(__AVX2__)
  return _mm256_movemask_ps((__m256)mask);
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

INLINE double sum_of_lanes(Real value) {
  double sum = 0;
  for (int lane = 0; lane < LANES; lane++) sum += value[lane];
  return sum;
}

// The sum in float, by halves.
INLINE float fold_lanes(Real value) {
#if defined(__AVX512F__)
  return _mm512_reduce_add_ps(value);
#elif defined(__AVX2__)
  const Four four = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
  return (four[0] + four[2]) + (four[1] + four[3]);
#else
  return (value[0] + value[2]) + (value[1] + value[3]);
#endif
}

INLINE Real gather(const float *values, Integers at) {
#if defined(__AVX512F__)
  return _mm512_i32gather_ps((__m512i)at, values, sizeof(float));
#elif defined(__AVX2__)
  return _mm256_i32gather_ps(values, (__m256i)at, sizeof(float));
#else
  return (Real){values[at[0]], values[at[1]], values[at[2]], values[at[3]]};
#endif
}

// Threads sum whole levels, and one thread adds these, so that the total does not depend on the thread count.
INLINE double sum_in_order(const double *level_sums, int64_t levels) {
  double sum = 0;
  for (int64_t level = 0; level < levels; level++) sum += level_sums[level];
  return sum;
}
