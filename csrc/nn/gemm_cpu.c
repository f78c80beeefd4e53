#include "nn/gemm_cpu.h"

#include <dnnl.h>

bool gemm_float32(int64_t rows, int64_t columns, int64_t depth, Matrix a, Matrix b, bool add, float *c, int64_t pitch) {
  return dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, depth, 1, a.data, a.pitch,
                    b.data, b.pitch, add ? 1 : 0, c, pitch) == dnnl_success;
}

enum { PANEL_DEPTH = 64, PANEL_WIDTH = 32, STRIP_ROWS = 128 };

INLINE double element(Matrix m, int64_t row, int64_t column) {
  return ((const double *)m.data)[m.transposed ? column * m.pitch + row : row * m.pitch + column];
}

// oneDNN has no float64. A panel of b is copied to where it stays in the first cache while rows of a pass over it.
bool gemm_float64(int64_t rows, int64_t columns, int64_t depth, Matrix a, Matrix b, bool add, double *c,
                  int64_t pitch) {
#pragma omp parallel for collapse(2) if (rows * columns * depth > 8L * PARALLEL_GRAIN && !omp_in_parallel())
  for (int64_t top = 0; top < rows; top += STRIP_ROWS) {
    for (int64_t left = 0; left < columns; left += PANEL_WIDTH) {
      const int64_t width = MIN(PANEL_WIDTH, columns - left), bottom = MIN(top + STRIP_ROWS, rows);
      for (int64_t front = 0; front < depth; front += PANEL_DEPTH) {
        const int64_t deep = MIN(PANEL_DEPTH, depth - front);
        double panel[PANEL_DEPTH][PANEL_WIDTH];
        for (int64_t k = 0; k < deep; k++)
          for (int64_t j = 0; j < PANEL_WIDTH; j++) panel[k][j] = j < width ? element(b, front + k, left + j) : 0;
        for (int64_t i = top; i < bottom; i++) {
          double sums[PANEL_WIDTH] = {0}, *out = c + i * pitch + left;
          for (int64_t k = 0; k < deep; k++) {
            const double factor = element(a, i, front + k);
#pragma omp simd
            for (int64_t j = 0; j < PANEL_WIDTH; j++) sums[j] += factor * panel[k][j];
          }
          for (int64_t j = 0; j < width; j++) out[j] = add || front > 0 ? out[j] + sums[j] : sums[j];
        }
      }
    }
  }
  return true;
}
