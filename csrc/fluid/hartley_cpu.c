// A strip of real columns is taken as half as many complex ones, one to a lane, so Stockham's FFT needs no shuffles.
#include "fluid/hartley_cpu.h"

#include "core/lanes_cpu.h"

typedef struct {
  Real re, im;
} Complex;

Hartley hartley_plan(int64_t length, float *room) {
  for (int64_t i = 0; i < length; i++) {
    room[i] = (float)cos(2 * M_PI * (double)i / (double)length);
    room[length + i] = (float)-sin(2 * M_PI * (double)i / (double)length);
  }
  return (Hartley){length, room, room + length};
}

INLINE Complex plus(Complex a, Complex b) {
  return (Complex){a.re + b.re, a.im + b.im};
}

INLINE Complex minus(Complex a, Complex b) {
  return (Complex){a.re - b.re, a.im - b.im};
}

INLINE Complex times_minus_i(Complex a) {
  return (Complex){a.im, -a.re};
}

INLINE Complex turned(const Hartley *plan, Complex a, int64_t angle) {
  if (angle == 0) return a;
  const float cosine = plan->cosine[angle], sine = plan->sine[angle];
  return (Complex){a.re * cosine - a.im * sine, a.re * sine + a.im * cosine};
}

// A butterfly reads `in` every `gap` and writes `out` every `run`, turning its k-th result by k * angle.
INLINE void butterfly_2(const Hartley *plan, const Complex *in, int64_t gap, Complex *out, int64_t run, int64_t angle) {
  const Complex a = in[0], b = in[gap];
  out[0] = plus(a, b);
  out[run] = turned(plan, minus(a, b), angle);
}

INLINE void butterfly_4(const Hartley *plan, const Complex *in, int64_t gap, Complex *out, int64_t run, int64_t angle) {
  const Complex even_sum = plus(in[0], in[2 * gap]), even_difference = minus(in[0], in[2 * gap]);
  const Complex odd_sum = plus(in[gap], in[3 * gap]), odd_difference = times_minus_i(minus(in[gap], in[3 * gap]));
  out[0] = plus(even_sum, odd_sum);
  out[run] = turned(plan, plus(even_difference, odd_difference), angle);
  out[2 * run] = turned(plan, minus(even_sum, odd_sum), 2 * angle);
  out[3 * run] = turned(plan, minus(even_difference, odd_difference), 3 * angle);
}

// Results k and radix - k share their products. `pairs` has room for `radix` values.
INLINE void butterfly_odd(const Hartley *plan, int64_t radix, const Complex *in, int64_t gap, Complex *out, int64_t run,
                          int64_t angle, Complex *pairs) {
  const Complex first = in[0];
  Complex total = first;
  for (int64_t j = 1; j <= radix / 2; j++) {
    pairs[j] = plus(in[j * gap], in[(radix - j) * gap]);
    pairs[radix - j] = minus(in[j * gap], in[(radix - j) * gap]);
    total = plus(total, pairs[j]);
  }
  out[0] = total;
  for (int64_t k = 1; k <= radix / 2; k++) {
    Complex even = first, odd = {{0}, {0}};
    for (int64_t j = 1, turn = k; j <= radix / 2; j++, turn = turn + k < radix ? turn + k : turn + k - radix) {
      const float cosine = plan->cosine[turn * gap], sine = plan->sine[turn * gap];
      even = plus(even, (Complex){pairs[j].re * cosine, pairs[j].im * cosine});
      odd = plus(odd, (Complex){pairs[radix - j].re * sine, pairs[radix - j].im * sine});
    }
    out[k * run] = turned(plan, minus(even, times_minus_i(odd)), k * angle);
    out[(radix - k) * run] = turned(plan, plus(even, times_minus_i(odd)), (radix - k) * angle);
  }
}

// `run` is the product of the earlier radices.
INLINE void pass(const Hartley *shared, int64_t radix, int64_t run, const Complex *restrict in, Complex *restrict out,
                 Complex *restrict pairs) {
  const Hartley plan = *shared;
  const int64_t gap = plan.length / radix;
  for (int64_t angle = 0; angle < gap; angle += run)
    for (int64_t i = 0; i < run; i++) {
      const Complex *from = in + angle + i;
      Complex *to = out + angle * radix + i;
      if (radix == 4)
        butterfly_4(&plan, from, gap, to, run, angle);
      else if (radix == 2)
        butterfly_2(&plan, from, gap, to, run, angle);
      else
        butterfly_odd(&plan, radix, from, gap, to, run, angle, pairs);
    }
}

static int64_t next_radix(int64_t rest) {
  if (rest % 4 == 0) return 4;
  int64_t radix = 2;
  while (rest % radix != 0) radix++;
  return radix;
}

// Gives whichever of `values` and `spare` holds the result.
static Complex *fourier(const Hartley *plan, Complex *values, Complex *spare, Complex *pairs) {
  for (int64_t run = 1; run < plan->length;) {
    const int64_t radix = next_radix(plan->length / run);
    Complex few_pairs[5];
    switch (radix) {
    case 2: pass(plan, 2, run, values, spare, NULL); break;
    case 3: pass(plan, 3, run, values, spare, few_pairs); break;
    case 4: pass(plan, 4, run, values, spare, NULL); break;
    case 5: pass(plan, 5, run, values, spare, few_pairs); break;
    default: pass(plan, radix, run, values, spare, pairs);
    }
    Complex *written = spare;
    spare = values;
    values = written;
    run *= radix;
  }
  return values;
}

INLINE void transpose_four(const float *in, int64_t in_pitch, float *out, int64_t out_pitch) {
  Four rows[4], pairs[4];
  for (int i = 0; i < 4; i++) rows[i] = *(const Four *)(in + i * in_pitch);
  for (int i = 0; i < 4; i += 2) {
    pairs[i] = __builtin_shufflevector(rows[i], rows[i + 1], 0, 4, 1, 5);
    pairs[i + 1] = __builtin_shufflevector(rows[i], rows[i + 1], 2, 6, 3, 7);
  }
  for (int64_t i = 0; i < 2; i++) {
    *(Four *)(out + 2 * i * out_pitch) = __builtin_shufflevector(pairs[i], pairs[i + 2], 0, 1, 4, 5);
    *(Four *)(out + (2 * i + 1) * out_pitch) = __builtin_shufflevector(pairs[i], pairs[i + 2], 2, 3, 6, 7);
  }
}

void hartley_columns(const Hartley *plan, const float *in, int64_t in_pitch, int64_t columns, float *out,
                     int64_t out_pitch, float *work) {
  const int64_t length = plan->length;
  Complex *first = (Complex *)work, *second = first + length + 4, *pairs = second + length + 4;
  for (int64_t left = 0; left < columns; left += STRIP) {
    const Real remaining = (float)(columns - left) - lane_numbers();
    const Mask real_inside = remaining > 0.0F, imaginary_inside = remaining > (float)LANES;
    for (int64_t i = 0; i < length; i++) {
      const float *row = in + i * in_pitch + left;
      first[i] = (Complex){pick(real_inside, load(row) * 0.5F, splat(0)),
                           pick(imaginary_inside, load(row + LANES) * 0.5F, splat(0))};
    }
    Complex *values = fourier(plan, first, second, pairs);
    // Frequencies k and -k together separate the two real columns of each lane.
    for (int64_t k = 0; k <= length / 2; k++) {
      const int64_t mirror = k ? length - k : 0;
      const Complex even = plus(values[k], values[mirror]), odd = times_minus_i(minus(values[k], values[mirror]));
      values[k] = minus(even, odd);
      values[mirror] = plus(even, odd);
    }
    for (int64_t k = length; k % 4 != 0; k++) values[k] = (Complex){{0}, {0}};
    for (int64_t column = 0; column < STRIP; column += 4)
      for (int64_t k = 0; k < length; k += 4)
        transpose_four((const float *)(values + k) + column, STRIP, out + (left + column) * out_pitch + k, out_pitch);
  }
}
