#include "nn/winograd_planes_cpu.h"

// With STRIP rows, the sums take three quarters of the registers.
enum { VECTORS = LANES == 16 ? 4 : 2, LINE_WORDS = 16 };

// With `paired`, it adds both products of the words' 16-bit halves to 32-bit integers.
INLINE Floats add_product(bool paired, Floats sums, Floats a, Floats b) {
  if (!paired) return sums + a * b;
#if defined(__AVX512F__)
  // The AVX-512 build also serves processors without VNNI, so the compiler may not know of this instruction.
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#elif defined(__AVX2__)
  return (Floats)((Integers)sums + (Integers)_mm256_madd_epi16((__m256i)a, (__m256i)b));
#else
  __builtin_trap(); // conv_cpu.c widens bfloat16 here
#endif
}

typedef struct {
  const float *left, *right, *units;
  const float *left_ahead, *right_ahead, *sums_ahead; // in the next plane, which may be far from the cache
  float *sums;
  int64_t down, along, depth, left_step;
  float gain;
  bool adding;
} Tile;

INLINE void multiply_tile(Tile t, int vectors, bool paired) {
  Floats sums[STRIP][VECTORS];
  UNROLLED for (int i = 0; i < STRIP; i++) UNROLLED for (int v = 0; v < vectors; v++) sums[i][v] = (Floats){0};
#pragma GCC unroll 1
  for (int64_t k = 0; k < t.depth; k++, t.left += t.along, t.right += WIDTH, t.right_ahead += LINE_WORDS) {
    Floats b[VECTORS];
    __builtin_prefetch(t.right_ahead, 0, 2);
    __builtin_prefetch(t.left_ahead + k * t.left_step, 0, 2);
    __builtin_prefetch(t.sums_ahead + k * STRIP, 0, 2);
    UNROLLED for (int64_t v = 0; v < vectors; v++) b[v] = load(t.right + v * LANES);
    UNROLLED for (int i = 0; i < STRIP; i++) {
      // A pair may spell a NaN, which arithmetic on floats would change.
      const Floats a = (Floats)(bits_of_float(t.left[i * t.down]) + (Bits){0});
      UNROLLED for (int v = 0; v < vectors; v++) sums[i][v] = add_product(paired, sums[i][v], a, b[v]);
    }
  }
  UNROLLED for (int64_t v = 0; v < vectors; v++) {
    Floats unit = {0};
    if (paired) unit = load(t.units + v * LANES) * t.gain;
    UNROLLED for (int64_t i = 0; i < STRIP; i++) {
      float *out = t.sums + i * WIDTH + v * LANES;
      Floats sum = sums[i][v];
      if (paired) sum = __builtin_convertvector((Integers)sum, Floats) * unit;
      if (t.adding) sum += load(out);
      store(out, sum);
    }
  }
}

INLINE void multiply_plane(const PlaneProduct *p, int plane, Ahead *ahead, const int64_t *lines_a_strip, bool paired) {
  const float *right = p->right.data + plane * p->right.plane_pitch;
  Tile t = {.right_ahead = right + p->right.plane_pitch,
            .down = p->left_is_transposed ? 1 : p->left.pitch,
            .along = p->left_is_transposed ? p->left.pitch : 1,
            .depth = p->depth,
            .left_step = p->left_is_transposed ? p->left.pitch : STRIP,
            .gain = paired ? p->left_gains[plane] * p->right_gains[plane] : 1,
            .adding = p->adding};
  for (int64_t row = 0, tiles = 0; row < p->rows; row += STRIP) {
    for (int i = 0; i < AHEADS; i++) ahead_fetch(&ahead[i], lines_a_strip[i]);
    for (int64_t column = 0; column < p->columns; column += (int64_t)VECTORS * LANES) {
      t.left = p->left.data + plane * p->left.plane_pitch + row * t.down;
      t.right = right + column;
      t.units = paired ? p->units + column : NULL;
      t.sums = p->sums.data + plane * p->sums.plane_pitch + row * WIDTH + column;
      t.left_ahead = t.left + p->left.plane_pitch;
      t.sums_ahead = t.sums + p->sums.plane_pitch;
      const int64_t vectors = MIN(VECTORS, ceil_div(p->columns - column, LANES));
      UNROLLED for (int count = 1; count <= VECTORS; count++) if (count == vectors) multiply_tile(t, count, paired);
      // The first few tiles between them fetch all of the right operand.
      if (++tiles < WIDTH / LINE_WORDS) t.right_ahead += p->depth * LINE_WORDS;
    }
  }
}

void multiply_planes(const PlaneProduct *product) {
  Ahead ahead[AHEADS];
  int64_t lines_a_strip[AHEADS];
  for (int i = 0; i < AHEADS; i++) {
    ahead[i] = product->ahead[i];
    lines_a_strip[i] = ceil_div(ahead_lines(ahead[i]), PLANES * ceil_div(product->rows, STRIP));
  }
  for (int plane = 0; plane < PLANES; plane++) {
    if (product->units)
      multiply_plane(product, plane, ahead, lines_a_strip, true);
    else
      multiply_plane(product, plane, ahead, lines_a_strip, false);
  }
}
