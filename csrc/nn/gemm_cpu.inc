// A panel of b is copied to where it stays in the first cache, while tiles of a's rows pass over it.
static void TYPED(multiply_strip)(int64_t top, int64_t bottom, int64_t left, int64_t width, int64_t depth, Matrix a,
                                  Matrix b, bool add, REAL *c, int64_t pitch) {
  typedef REAL Vector __attribute__((vector_size(sizeof(Floats)), aligned(sizeof(REAL)), may_alias));
  enum { WIDE = PANEL_BYTES / sizeof(REAL) };
  const int64_t a_down = a.transposed ? 1 : a.pitch, a_along = a.transposed ? a.pitch : 1;
  const int64_t b_down = b.transposed ? 1 : b.pitch, b_along = b.transposed ? b.pitch : 1;
  _Alignas(64) REAL panel[PANEL_DEPTH][WIDE];
  if (width < WIDE) memset(panel, 0, MIN(PANEL_DEPTH, depth) * sizeof *panel);
  for (int64_t front = 0; front < depth; front += PANEL_DEPTH) {
    const int64_t deep = MIN(PANEL_DEPTH, depth - front);
    const REAL *corner = (const REAL *)b.data + front * b_down + left * b_along;
    if (width == WIDE && !b.transposed)
      for (int64_t k = 0; k < deep; k++)
        for (int v = 0; v < 2; v++) ((Vector *)panel[k])[v] = ((const Vector *)(corner + k * b_down))[v];
    else
      for (int64_t j = 0; j < width; j++)
        for (int64_t k = 0; k < deep; k++) panel[k][j] = corner[k * b_down + j * b_along];
    const bool adding = add || front > 0;
    for (int64_t first = top; first < bottom; first += TILE_ROWS) {
      const REAL *rows[TILE_ROWS];
      for (int r = 0; r < TILE_ROWS; r++) {
        const int64_t row = MIN(first + r, bottom - 1);
        rows[r] = (const REAL *)a.data + row * a_down + front * a_along;
        __builtin_prefetch(c + row * pitch + left + width - 1, 1);
      }
      Vector sums[TILE_ROWS][2] = {0};
      for (int64_t k = 0; k < deep; k++) {
#pragma GCC unroll 6
        for (int r = 0; r < TILE_ROWS; r++) {
          sums[r][0] += rows[r][k * a_along] * ((const Vector *)panel[k])[0];
          sums[r][1] += rows[r][k * a_along] * ((const Vector *)panel[k])[1];
        }
      }
      REAL tile[TILE_ROWS][WIDE];
#pragma GCC unroll 12
      for (int v = 0; v < 2 * TILE_ROWS; v++) ((Vector *)tile)[v] = sums[v / 2][v % 2];
      for (int64_t r = 0; r < MIN(TILE_ROWS, bottom - first); r++) {
        REAL *out = c + (first + r) * pitch + left;
        if (width == WIDE)
          for (int j = 0; j < WIDE; j++) out[j] = (adding ? out[j] : 0) + tile[r][j];
        else
          for (int64_t j = 0; j < width; j++) out[j] = (adding ? out[j] : 0) + tile[r][j];
      }
    }
  }
}

static void TYPED(multiply)(int64_t rows, int64_t columns, int64_t depth, Matrix a, Matrix b, bool add, REAL *c,
                            int64_t pitch) {
  const int64_t wide = PANEL_BYTES / sizeof(REAL);
#pragma omp parallel for collapse(2) if (rows * columns * depth > 8L * PARALLEL_GRAIN && !omp_in_parallel())
  for (int64_t top = 0; top < rows; top += STRIP_ROWS)
    for (int64_t left = 0; left < columns; left += wide) TYPED(multiply_strip)
  (top, MIN(top + STRIP_ROWS, rows), left, MIN(wide, columns - left), depth, a, b, add, c, pitch);
}
