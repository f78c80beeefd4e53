// Elementary functions with no branches or calls, so that loops over them vectorise. A GPU has its own.
#pragma once

#include "core/scalar.h"

INLINE double double_of_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// 1.5 * 2^52: adding it leaves the nearest integer in the low bits.
#define ROUNDER 0x1.8p52

// The logarithm of 2 in two parts, of which the first has exact products with exponents.
#define LOG_2_HIGH 0x1.62e42feep-1
#define LOG_2_LOW 0x1.a39ef35793c76p-33

INLINE double power_of_two(double whole) {
  return double_of_bits(bits_of_double(whole + (ROUNDER + 1023)) << 52);
}

INLINE double exp_double(double x) {
  x = x < -746 ? -746 : x;
  x = x > 710 ? 710 : x;
  const double whole = (x * M_LOG2E + ROUNDER) - ROUNDER, half = (whole / 2 + ROUNDER) - ROUNDER;
  const double r = (x - whole * LOG_2_HIGH) - whole * LOG_2_LOW, r2 = r * r;
  // Taylor's series from its square term, as even and odd halves that do not wait for one another.
  const double even =
      1.0 / 2 + r2 * (1.0 / 24 + r2 * (1.0 / 720 + r2 * (1.0 / 40320 + r2 * (1.0 / 3628800 + r2 * (1.0 / 479001600)))));
  const double odd =
      1.0 / 6 +
      r2 * (1.0 / 120 + r2 * (1.0 / 5040 + r2 * (1.0 / 362880 + r2 * (1.0 / 39916800 + r2 * (1.0 / 6227020800)))));
  // Two factors reach both subnormal and infinite results.
  return (1 + (r + r2 * (even + r * odd))) * power_of_two(half) * power_of_two(whole - half);
}

INLINE double log_double(double x) {
  const bool subnormal = x < 0x1p-1022;
  const uint64_t root_half = bits_of_double(M_SQRT1_2);
  const uint64_t offset = bits_of_double(subnormal ? x * 0x1p54 : x) + (bits_of_double(1) - root_half);
  const double power =
      double_of_bits(bits_of_double(ROUNDER) | offset >> 52) - (subnormal ? ROUNDER + 1077 : ROUNDER + 1023);
  const double f = double_of_bits((offset & ((UINT64_C(1) << 52) - 1)) + root_half) - 1;
  const double s = f / (2 + f), s2 = s * s, s4 = s2 * s2;
  const double even = 2.0 / 3 + s4 * (2.0 / 7 + s4 * (2.0 / 11 + s4 * (2.0 / 15 + s4 * (2.0 / 19))));
  const double odd = 2.0 / 5 + s4 * (2.0 / 9 + s4 * (2.0 / 13 + s4 * (2.0 / 17 + s4 * (2.0 / 21))));
  // 2 atanh s, with its first term as f - s f, of which f is exact.
  double result = power * LOG_2_HIGH + (f - (s * (f - s2 * (even + s2 * odd)) - power * LOG_2_LOW));
  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

// The quotient undoes the rounding of 1 + x.
INLINE float log1p_float(float x) {
  const float sum = 1 + x, result = log_float(sum) * (x / (sum - 1));
  return ((sum == 1) | (x == INFINITY)) ? x : result;
}

// With C's results for zeros, infinities and negative bases.
INLINE float pow_float(float x, float power) {
  const float size = fabsf(x) == 1 ? 1 : (float)exp_double(power * log_double(fabsf(x)));
  const bool whole = power == floorf(power), odd = whole & (power / 2 != floorf(power / 2));
  const float result = ((x < 0) & (x > -INFINITY) & !whole) ? NAN : odd ? copysignf(size, x) : size;
  return power == 0 ? 1 : result;
}

// Beyond this angle, taking away quarter turns in double loses too much.
#define FAR_ANGLE 0x1p17F

// The sine of x + `more` quarter turns.
INLINE float shifted_sine(float x, uint32_t more) {
  const double rounded = x * M_2_PI + ROUNDER, turns = rounded - ROUNDER;
  const uint32_t quarter = (uint32_t)bits_of_double(rounded) + more;
  const float r = (float)((x - turns * 0x1.921fb544p0) - turns * 0x1.0b4611a626331p-34), r2 = r * r;
  const float sine = r + r * r2 * (-1.0F / 6 + r2 * (1.0F / 120 + r2 * (-1.0F / 5040 + r2 * (1.0F / 362880))));
  const float cosine =
      1 + r2 * (-0.5F + r2 * (1.0F / 24 + r2 * (-1.0F / 720 + r2 * (1.0F / 40320 - r2 * (1.0F / 3628800)))));
  return float_of_bits(bits_of_float(quarter & 1 ? cosine : sine) ^ quarter >> 1 << 31);
}

// These two are right only after mend_far_angles.
INLINE float sin_float(float x) {
  return shifted_sine(x, 0);
}
INLINE float cos_float(float x) {
  return shifted_sine(x, 1);
}

static inline void mend_far_angles(bool cosine, const float *angles, float *results, int64_t count) {
  int any = 0;
  for (int64_t i = 0; i < count; i++) any |= fabsf(angles[i]) > FAR_ANGLE;
  for (int64_t i = 0; any && i < count; i++)
    if (fabsf(angles[i]) > FAR_ANGLE) results[i] = cosine ? cosf(angles[i]) : sinf(angles[i]);
}
