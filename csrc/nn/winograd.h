// The one-dimensional transforms of Winograd's F(4, 3) (Lavin and Gray, 2016), for any type VALUE with arithmetic:
// y = At ((G w) * (Bt x)). The points 0, +-3/4, +-3/2 and infinity lose fewer digits than 0, +-1, +-2.
// Each reads in[0], in[step], ... and writes out[0], out[1], ...
#pragma once

#include "core/scalar.h"

enum { TILE = 4, PATCH = 6, PLANES = PATCH * PATCH };

#define NEAR 0.75F
#define FAR 1.5F
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)
#define ZERO_WEIGHT (1 / (NEAR2 * FAR2))
#define NEAR_WEIGHT (1 / (2 * NEAR2 * (NEAR2 - FAR2)))
#define FAR_WEIGHT (1 / (2 * FAR2 * (FAR2 - NEAR2)))

// Bt: 6 inputs to 6 factors.
INLINE void winograd_input(const VALUE *in, int step, VALUE *out) {
  const VALUE x0 = in[0], x1 = in[step], x2 = in[2L * step], x3 = in[3L * step], x4 = in[4L * step], x5 = in[5L * step];
  const VALUE near_even = x4 - FAR2 * x2, near_odd = x3 - FAR2 * x1;
  const VALUE far_even = x4 - NEAR2 * x2, far_odd = x3 - NEAR2 * x1;
  out[0] = near_even - NEAR2 * (x2 - FAR2 * x0);
  out[1] = near_even + NEAR * near_odd;
  out[2] = near_even - NEAR * near_odd;
  out[3] = far_even + FAR * far_odd;
  out[4] = far_even - FAR * far_odd;
  out[5] = (x5 - FAR2 * x3) - NEAR2 * near_odd;
}

// G: 3 weights to 6 factors.
INLINE void winograd_weight(const VALUE *in, int step, VALUE *out) {
  const VALUE w0 = in[0], w1 = in[step], w2 = in[2L * step];
  const VALUE near_even = NEAR_WEIGHT * w0 + NEAR_WEIGHT * NEAR2 * w2;
  const VALUE far_even = FAR_WEIGHT * w0 + FAR_WEIGHT * FAR2 * w2;
  out[0] = ZERO_WEIGHT * w0;
  out[1] = near_even + NEAR_WEIGHT * NEAR * w1;
  out[2] = near_even - NEAR_WEIGHT * NEAR * w1;
  out[3] = far_even + FAR_WEIGHT * FAR * w1;
  out[4] = far_even - FAR_WEIGHT * FAR * w1;
  out[5] = w2;
}

// At: 6 products to 4 outputs.
INLINE void winograd_output(const VALUE *in, int step, VALUE *out) {
  const VALUE near_sum = in[step] + in[2L * step], near_difference = in[step] - in[2L * step];
  const VALUE far_sum = in[3L * step] + in[4L * step], far_difference = in[3L * step] - in[4L * step];
  out[0] = in[0] + near_sum + far_sum;
  out[1] = NEAR * near_difference + FAR * far_difference;
  out[2] = NEAR2 * near_sum + FAR2 * far_sum;
  out[3] = in[5L * step] + NEAR * NEAR2 * near_difference + FAR * FAR2 * far_difference;
}

// A, the transpose of At: 4 output gradients to 6.
INLINE void winograd_output_gradient(const VALUE *in, int step, VALUE *out) {
  const VALUE y0 = in[0], y1 = in[step], y2 = in[2L * step], y3 = in[3L * step];
  const VALUE near_even = y0 + NEAR2 * y2, near_odd = y1 + NEAR2 * y3;
  const VALUE far_even = y0 + FAR2 * y2, far_odd = y1 + FAR2 * y3;
  out[0] = y0;
  out[1] = near_even + NEAR * near_odd;
  out[2] = near_even - NEAR * near_odd;
  out[3] = far_even + FAR * far_odd;
  out[4] = far_even - FAR * far_odd;
  out[5] = y3;
}

// Gt, the transpose of G: 6 factor gradients to 3.
INLINE void winograd_weight_gradient(const VALUE *in, int step, VALUE *out) {
  const VALUE near_sum = in[step] + in[2L * step], near_difference = in[step] - in[2L * step];
  const VALUE far_sum = in[3L * step] + in[4L * step], far_difference = in[3L * step] - in[4L * step];
  out[0] = ZERO_WEIGHT * in[0] + NEAR_WEIGHT * near_sum + FAR_WEIGHT * far_sum;
  out[1] = NEAR_WEIGHT * NEAR * near_difference + FAR_WEIGHT * FAR * far_difference;
  out[2] = in[5L * step] + NEAR_WEIGHT * NEAR2 * near_sum + FAR_WEIGHT * FAR2 * far_sum;
}
