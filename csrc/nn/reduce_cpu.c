#include "core/chunk_cpu.h"
#include "nn/reduce.h"

// Running totals side by side, when the reduced elements are adjacent.
enum { WAYS = 32 };

// A longer reduction is split into pieces of this length, which threads can share.
enum { PIECE = 1 << 15 };

#define ACROSS(reduction, formula)                         \
  case reduction:                                          \
    for (int64_t at = 0; at < count; at += width) {        \
      const int64_t lanes = MIN(width, count - at);        \
      for (int64_t i = 0; i < lanes; i++) {                \
        const Value total = totals[i], x = values[at + i]; \
        totals[i] = (formula);                             \
      }                                                    \
    }                                                      \
    break;

// `combine` folds values[i] into totals[i % width]. `choose` keeps the best so far and its position likewise.
#define DEFINE_STEPS(Type, combine, choose)                                                                      \
  static void combine(Reduction reduction, const void *from, int64_t count, void *into, int64_t width) {         \
    typedef Type Value;                                                                                          \
    const Value *restrict values = from;                                                                         \
    Value *restrict totals = into;                                                                               \
    switch (reduction) {                                                                                         \
    default: break; COMBINATIONS(ACROSS)                                                                         \
    }                                                                                                            \
  }                                                                                                              \
  static void choose(bool largest, const void *from, int64_t count, void *into, int64_t width, int64_t position, \
                     int64_t *positions) {                                                                       \
    typedef Type Value;                                                                                          \
    const Value *values = from;                                                                                  \
    Value *best = into;                                                                                          \
    for (int64_t at = 0; at < count; at += width, position++) {                                                  \
      for (int64_t i = 0; i < width; i++) {                                                                      \
        const Value x = values[at + i];                                                                          \
        if (position > 1 && !DISPLACES(largest, x, best[i])) continue;                                           \
        best[i] = x;                                                                                             \
        positions[i] = position;                                                                                 \
      }                                                                                                          \
    }                                                                                                            \
  }

DEFINE_STEPS(double, combine_float64, choose_float64)
DEFINE_STEPS(int64_t, combine_int64, choose_int64)

static void start_totals(Reduction reduction, DType dtype, Chunk *totals, int64_t width) {
  static const double reals[] = {0, 1, -INFINITY, INFINITY, 0, 0};
  static const int64_t integers[] = {0, 1, INT64_MIN, INT64_MAX, 0, 0};
  for (int64_t i = 0; i < width; i++) {
    if (dtype == FLOAT64)
      totals->float64[i] = reals[reduction];
    else
      totals->int64[i] = integers[reduction];
  }
}

// Reduces `rows` runs of `width` elements, which lie `inner` apart from element `first`, to `width` results.
static void reduce_strip(Reduction reduction, const Walk *source, int64_t first, int64_t rows, int64_t width,
                         int64_t inner, const Walk *out, int64_t out_first) {
  const DType dtype = accumulator_for(source->dtype);
  const bool positional = reduction >= REDUCE_ARGMAX, real = dtype == FLOAT64;
  const int64_t ways = width == 1 && rows >= 2L * WAYS && !positional ? WAYS : width;
  const int64_t rows_a_read = width == inner ? CHUNK / width : 1;
  Chunk buffer, totals, positions;
  start_totals(reduction, dtype, &totals, ways);
  for (int64_t row = 0; row < rows; row += rows_a_read) {
    const int64_t count = MIN(rows_a_read, rows - row) * width;
    const void *values = chunk_read(source, first + row * inner, count, dtype, &buffer);
    if (positional)
      (real ? choose_float64 : choose_int64)(reduction == REDUCE_ARGMAX, values, count, &totals, width, row + 1,
                                             positions.int64);
    else
      (real ? combine_float64 : combine_int64)(reduction, values, count, &totals, ways);
  }
  for (int64_t half = ways / 2; ways != width && half > 0; half /= 2)
    (real ? combine_float64 : combine_int64)(reduction, totals.int64 + half, half, &totals, half);
  chunk_write(out, out_first, width, positional ? INT64 : dtype, positional ? &positions : &totals);
}

static void reduce_pieces(Reduction reduction, const Tensor *source, Fold fold, int64_t pieces, Tensor *out) {
  const Walk from = walk_over(source), to = walk_over(out);
  const int64_t rows = ceil_div(fold.length, pieces);
#pragma omp parallel for collapse(3) if (tensor_count(source) > PARALLEL_GRAIN)
  for (int64_t outer = 0; outer < fold.outer; outer++)
    for (int64_t piece = 0; piece < pieces; piece++)
      for (int64_t column = 0; column < fold.inner; column += CHUNK)
        reduce_strip(reduction, &from, (outer * fold.length + piece * rows) * fold.inner + column,
                     MIN(rows, fold.length - piece * rows), MIN(CHUNK, fold.inner - column), fold.inner, &to,
                     (outer * pieces + piece) * fold.inner + column);
}

static Status reduce(Reduction reduction, const Tensor *source, Fold fold, Tensor *out) {
  const int64_t pieces = MIN(fold.length * MIN(fold.inner, CHUNK) / PIECE, 64);
  if (pieces < 2 || fold.outer >= 64 || reduction >= REDUCE_ARGMAX) {
    reduce_pieces(reduction, source, fold, 1, out);
    return STATUS_OK;
  }
  TEMPORARY(partial);
  TRY(tensor_create(&partial, host_device(), accumulator_for(source->dtype), SIZES(fold.outer, pieces, fold.inner)));
  reduce_pieces(reduction, source, fold, pieces, &partial);
  reduce_pieces(reduction, &partial, (Fold){fold.outer, pieces, fold.inner}, 1, out);
  return STATUS_OK;
}

static void cumsum_strip(const Walk *source, const Walk *out, int64_t first, Fold fold, int64_t width) {
  const DType dtype = accumulator_for(source->dtype);
  const int64_t rows_a_read = width == fold.inner ? CHUNK / width : 1;
  Chunk buffer, totals, sums;
  start_totals(REDUCE_SUM, dtype, &totals, width);
  for (int64_t row = 0; row < fold.length; row += rows_a_read) {
    const int64_t count = MIN(rows_a_read, fold.length - row) * width;
    const void *values = chunk_read(source, first + row * fold.inner, count, dtype, &buffer);
    for (int64_t at = 0; at < count; at += width) {
      for (int64_t i = 0; i < width; i++) {
        if (dtype == FLOAT64)
          sums.float64[at + i] = totals.float64[i] += ((const double *)values)[at + i];
        else
          sums.int64[at + i] = totals.int64[i] += ((const int64_t *)values)[at + i];
      }
    }
    chunk_write(out, first + row * fold.inner, count, dtype, &sums);
  }
}

static Status cumsum(const Tensor *source, Fold fold, Tensor *out) {
  const Walk from = walk_over(source), to = walk_over(out);
#pragma omp parallel for collapse(2) if (tensor_count(source) > PARALLEL_GRAIN)
  for (int64_t outer = 0; outer < fold.outer; outer++)
    for (int64_t column = 0; column < fold.inner; column += CHUNK)
      cumsum_strip(&from, &to, outer * fold.length * fold.inner + column, fold, MIN(CHUNK, fold.inner - column));
  return STATUS_OK;
}

const ReduceKernels FOR_ISA(reduce_kernels) = {.reduce = reduce, .cumsum = cumsum};
