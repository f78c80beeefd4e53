// oneDNN has no float64, and takes longer to start a tiny product than to finish it. Those two are done here.
#include "nn/gemm_cpu.h"

#include <dnnl.h>

enum { PANEL_DEPTH = 256, PANEL_BYTES = 2 * sizeof(Floats), TILE_ROWS = 6, STRIP_ROWS = 64 * TILE_ROWS, TINY = 4096 };

#define TYPED_BODY "nn/gemm_cpu.inc"
#define SKIP_BFLOAT16
#include "core/each_float.h"

bool gemm_float32(int64_t rows, int64_t columns, int64_t depth, Matrix a, Matrix b, bool add, float *c, int64_t pitch) {
  if (columns > 2L * LANES || rows * 2 * LANES * depth > TINY)
    return dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, depth, 1, a.data, a.pitch,
                      b.data, b.pitch, add ? 1 : 0, c, pitch) == dnnl_success;
  multiply_strip_float32(0, rows, 0, columns, depth, a, b, add, c, pitch);
  return true;
}

bool gemm_float64(int64_t rows, int64_t columns, int64_t depth, Matrix a, Matrix b, bool add, double *c,
                  int64_t pitch) {
#pragma omp parallel for collapse(2) if (rows * columns * depth > 8L * PARALLEL_GRAIN && !omp_in_parallel())
  for (int64_t top = 0; top < rows; top += STRIP_ROWS)
    for (int64_t left = 0; left < columns; left += LANES)
      multiply_strip_float64(top, MIN(top + STRIP_ROWS, rows), left, MIN(LANES, columns - left), depth, a, b, add, c,
                             pitch);
  return true;
}
