// Per-element helpers. The float functions have no branches or calls, so loops over them vectorise.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define INLINE static __host__ __device__ __forceinline__
#else
#define INLINE static inline __attribute__((always_inline))
#endif

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef uint16_t bfloat16;

INLINE int64_t ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}
INLINE int64_t round_up_to(int64_t count, int64_t unit) {
  return ceil_div(count, unit) * unit;
}
INLINE int64_t clamp_index(int64_t value, int64_t low, int64_t high) {
  return MIN(MAX(value, low), high);
}

INLINE uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

INLINE float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

INLINE uint64_t bits_of_double(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

INLINE float float_of_bfloat16(bfloat16 value) {
  return float_of_bits((uint32_t)value << 16);
}

// Rounds to the nearest, ties to even.
INLINE bfloat16 bfloat16_of_float(float value) {
  const uint32_t bits = bits_of_float(value);
  return (bfloat16)(value != value ? 0x7FC0U : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

INLINE float exp_float(float x) {
  const float rounder = 12582912.0F; // 1.5 * 2^23: adding it leaves the nearest integer in the low bits
  x = x < -104.0F ? -104.0F : x;
  x = x > 89.0F ? 89.0F : x;
  const float shifted = x * 1.44269504F + rounder;
  const int32_t power = (int32_t)(bits_of_float(shifted) - bits_of_float(rounder));
  const float whole = shifted - rounder;
  const float r = (x - whole * 0.693359375F) + whole * 2.12194440e-4F;
  const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
  const float series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)));
  // Two factors reach both subnormal and infinite results.
  const int32_t half = power >> 1;
  return series * float_of_bits((uint32_t)(half + 127) << 23) * float_of_bits((uint32_t)(power - half + 127) << 23);
}

INLINE float log_float(float x) {
  const bool subnormal = x < 1.17549435e-38F;
  const uint32_t root_half = 0x3F3504F3U;
  const uint32_t offset = bits_of_float(subnormal ? x * 8388608.0F : x) - root_half;
  const float power = (float)((int32_t)offset >> 23) - (subnormal ? 23.0F : 0.0F);
  const float mantissa = float_of_bits((offset & 0x7FFFFFU) + root_half);
  const float s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
  const float series = 2 * s + 2 * s * s2 * (1.0F / 3 + s2 * (1.0F / 5 + s2 * (1.0F / 7 + s2 * (1.0F / 9))));
  float result = power * 0.693359375F + (series - power * 2.12194440e-4F);
  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

INLINE float tanh_float(float x) {
  const float x2 = x * x;
  const float near_zero = x + x * x2 * (-1.0F / 3 + x2 * (2.0F / 15 + x2 * (-17.0F / 315 + x2 * (62.0F / 2835))));
  return x2 < 0.09F ? near_zero : copysignf(1 - 2 / (exp_float(2 * fabsf(x)) + 1), x);
}

// Names the first function if `x` is of `Type`, and otherwise the second.
#ifdef __cplusplus
#define BY_TYPE(x, Type, matching, other)                          \
  [](auto... values) {                                             \
    if constexpr (std::is_same_v<std::decay_t<decltype(x)>, Type>) \
      return matching(values...);                                  \
    else                                                           \
      return other(values...);                                     \
  }
#else
#define BY_TYPE(x, Type, matching, other) _Generic((x), Type : (matching), default : (other))
#endif

#define BY_PRECISION(x, for_float, for_double) BY_TYPE(x, float, for_float, for_double)
#define EXP(x) BY_PRECISION(x, exp_float, exp)(x)
#define LOG(x) BY_PRECISION(x, log_float, log)(x)
#define TANH(x) BY_PRECISION(x, tanh_float, tanh)(x)
#define SQRT(x) BY_PRECISION(x, sqrtf, sqrt)(x)
