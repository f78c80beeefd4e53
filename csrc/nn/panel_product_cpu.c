#include "nn/panel_product_cpu.h"

// Twelve sums keep two multipliers busy, and leave enough of sixteen registers for the operands. With twice the
// registers, a second column of sums halves the loads.
enum { TALLEST = 12, SUMS = LANES == 16 ? 24 : 12, MOST_VECTORS = MAX(PANEL_VECTORS, 2) };

typedef enum { OVERWRITE, ACTIVATE_WITH_BIAS, CONTINUE_SUMS, ADD_AT_END } Ending;

// c = a b, with the columns of b and c in `vectors` registers. Only a lone register may have fewer than LANES.
typedef struct {
  const float *a, *b, *bias;
  float *c;
  int64_t depth, a_down, a_across, pitch, columns;
  int64_t layers, layer_pitch; // `a` goes on in further layers of the same depth
  Ahead ahead[2];
  int vectors;
  Ending ending;
  const Activation *activation;
} Product;

INLINE void multiply_tile(Product p, int rows) {
  const int64_t count = p.vectors > 1 ? LANES : p.columns;
  Floats sums[SUMS];
  UNROLLED for (int64_t i = 0; i < rows; i++) UNROLLED for (int64_t v = 0; v < p.vectors; v++) {
    sums[i * p.vectors + v] = p.ending == CONTINUE_SUMS        ? load_up_to(p.c + i * p.pitch + v * LANES, count)
                              : p.ending == ACTIVATE_WITH_BIAS ? load(p.bias + v * LANES)
                                                               : splat(0);
  }
  const float *b_row = p.b;
  for (int64_t layer = 0; layer < p.layers; layer++, p.a += p.layer_pitch) {
    const float *a_rows[TALLEST / 3];
    UNROLLED for (int64_t i = 0; i < rows; i += 3) a_rows[i / 3] = p.a + i * p.a_down;
// Unrolled, the compiler reorders the products until the sums no longer fit in registers.
#pragma GCC unroll 1
    for (int64_t k = 0; k < p.depth; k++, b_row += p.pitch) {
      Floats b[MOST_VECTORS];
      UNROLLED for (int64_t v = 0; v < p.vectors; v++) b[v] = load_up_to(b_row + v * LANES, count);
      UNROLLED for (int64_t i = 0; i < rows; i++) {
        const Floats a = splat(a_rows[i / 3][i % 3 * p.a_down]);
        UNROLLED for (int64_t v = 0; v < p.vectors; v++) sums[i * p.vectors + v] += a * b[v];
      }
      UNROLLED for (int64_t i = 0; i < rows; i += 3) {
        a_rows[i / 3] += p.a_across;
        // Left to itself, the compiler gives every row an offset of its own, for which there are too few registers.
        if (!__builtin_constant_p(p.a_down)) __asm__("" : "+r"(a_rows[i / 3]));
      }
    }
  }
  UNROLLED for (int64_t i = 0; i < rows; i++) UNROLLED for (int64_t v = 0; v < p.vectors; v++) {
    float *c = p.c + i * p.pitch + v * LANES;
    Floats sum = sums[i * p.vectors + v];
    if (p.ending == ACTIVATE_WITH_BIAS) sum = activated(*p.activation, sum);
    if (p.ending == ADD_AT_END) sum += load(c);
    store_up_to(c, count, sum);
  }
}

// A short last tile would wait on its few sums, so tiles differ by one row at most.
INLINE void multiply(Product p, int64_t rows) {
  const int tallest = MIN(TALLEST, SUMS / p.vectors);
  const int64_t tiles = ceil_div(rows, tallest), low = rows / tiles, tall_tiles = rows % tiles;
  const int64_t lines_a_tile[] = {ceil_div(ahead_lines(p.ahead[0]), tiles), ceil_div(ahead_lines(p.ahead[1]), tiles)};
  UNROLLED for (int height = tallest; height > 0; height--) {
    for (int64_t left = height == low ? tiles - tall_tiles : height == low + 1 ? tall_tiles : 0; left > 0; left--) {
      UNROLLED for (int i = 0; i < 2; i++) ahead_fetch(&p.ahead[i], lines_a_tile[i]);
      multiply_tile(p, height);
      p.a += height * p.a_down;
      p.c += height * p.pitch;
    }
  }
}

void panel_widen(int64_t pixels, int64_t channels, const float *image, const float *weights, const float *bias,
                 const Activation *activation, float *panel, const Ahead *ahead) {
  Product product = {.a = image,
                     .a_down = channels,
                     .a_across = 1,
                     .b = weights,
                     .c = panel,
                     .pitch = PANEL,
                     .depth = channels,
                     .layers = 1,
                     .ahead = {ahead[0], ahead[1]},
                     .columns = PANEL,
                     .vectors = PANEL_VECTORS,
                     .ending = OVERWRITE,
                     .bias = bias,
                     .activation = activation};
  if (!bias) {
    multiply(product, pixels);
    return;
  }
  product.ending = ACTIVATE_WITH_BIAS;
  multiply(product, pixels);
}

INLINE void narrow_columns(int64_t pixels, int64_t channels, Panels panels, const float *weights, float *image,
                           int64_t columns, int vectors) {
  multiply((Product){.a = panels.first,
                     .a_down = PANEL,
                     .a_across = 1,
                     .b = weights,
                     .c = image,
                     .pitch = channels,
                     .depth = PANEL,
                     .layers = panels.count,
                     .layer_pitch = panels.pitch,
                     .columns = columns,
                     .vectors = vectors,
                     .ending = CONTINUE_SUMS},
           pixels);
}

void panel_narrow(int64_t pixels, int64_t channels, Panels panels, const float *weights, float *image) {
  int64_t at = 0;
  for (const int64_t wide = (int64_t)MOST_VECTORS * LANES; at + wide <= channels; at += wide)
    narrow_columns(pixels, channels, panels, weights + at, image + at, wide, MOST_VECTORS);
  for (; at < channels; at += LANES)
    narrow_columns(pixels, channels, panels, weights + at, image + at, channels - at, 1);
}

void panel_learn(int64_t pixels, int64_t channels, const float *image, const float *panel, float *weights) {
  multiply((Product){.a = image,
                     .a_down = 1,
                     .a_across = channels,
                     .b = panel,
                     .c = weights,
                     .pitch = PANEL,
                     .depth = pixels,
                     .layers = 1,
                     .columns = PANEL,
                     .vectors = PANEL_VECTORS,
                     .ending = ADD_AT_END},
           channels);
}
