static void TYPED(normalise)(const Work *work, const REAL *vectors, int64_t row) {
  const REAL *vector = vectors + row * work->length;
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (int64_t i = 0; i < work->length; i++) squares += (double)vector[i] * vector[i];
  const REAL inverse = (REAL)inverse_length(squares);
  ((REAL *)work->inverse_norms.data)[row] = inverse;
  REAL *unit = (REAL *)work->units.data + row * work->length;
  for (int64_t i = 0; i < work->length; i++) unit[i] = vector[i] * inverse;
}

// Gives one vector's cross-entropy, and replaces its similarities with the loss's gradient at them.
static double TYPED(cross_entropy)(const Work *work, REAL *similarities, int64_t row) {
  const int64_t count = work->count, partner = (row + count / 2) % count;
  const REAL sharpness = (REAL)(1 / work->temperature), positive = similarities[partner];
  similarities[row] = -INFINITY;
  REAL highest = -1, total = 0;
#pragma omp simd reduction(max : highest)
  for (int64_t j = 0; j < count; j++) highest = MAX(highest, similarities[j]);
#pragma omp simd reduction(+ : total)
  for (int64_t j = 0; j < count; j++) {
    similarities[j] = EXP((similarities[j] - highest) * sharpness);
    total += similarities[j];
  }
  const REAL weight = sharpness / (REAL)count, scale = weight / total;
  for (int64_t j = 0; j < count; j++) similarities[j] *= scale;
  similarities[partner] -= weight;
  return log((double)total) + (double)(highest - positive) * sharpness;
}

static bool TYPED(run_part)(const Work *work, int part, bool pulling, double *total) {
  const int64_t count = work->count, length = work->length, end = count * (part + 1) / work->parts;
  const REAL *units = work->units.data;
  REAL *block = (REAL *)work->blocks.data + part * work->blocks.stride[0];
  REAL *pulls = (REAL *)work->pulls.data + part * work->pulls.stride[0];
  memset(pulls, 0, count * length * sizeof(REAL));
  bool succeeded = true;
  for (int64_t first = count * part / work->parts; first < end; first += BLOCK_ROWS) {
    const int64_t rows = MIN(BLOCK_ROWS, end - first);
    const Matrix own = {units + first * length, length, false};
    succeeded &= TYPED(gemm)(rows, count, length, own, (Matrix){units, length, true}, false, block, count);
    for (int64_t i = 0; i < rows; i++) *total += TYPED(cross_entropy)(work, block + i * count, first + i);
    if (!pulling) continue;
    succeeded &= TYPED(gemm)(rows, length, count, (Matrix){block, count, false}, (Matrix){units, length, false}, true,
                             pulls + first * length, length);
    succeeded &= TYPED(gemm)(count, length, rows, (Matrix){block, count, true}, own, true, pulls, length);
  }
  return succeeded;
}

// Adds up the parts' pulls, and keeps what is across the vector: its length does not affect the loss.
static void TYPED(pull_back)(const Work *work, int64_t row, REAL *gradient) {
  const int64_t length = work->length;
  const REAL *unit = (const REAL *)work->units.data + row * length;
  memset(gradient, 0, length * sizeof(REAL));
  for (int part = 0; part < work->parts; part++) {
    const REAL *pull = (const REAL *)work->pulls.data + (part * work->count + row) * length;
    for (int64_t i = 0; i < length; i++) gradient[i] += pull[i];
  }
  REAL along = 0;
#pragma omp simd reduction(+ : along)
  for (int64_t i = 0; i < length; i++) along += gradient[i] * unit[i];
  const REAL inverse = ((const REAL *)work->inverse_norms.data)[row];
  for (int64_t i = 0; i < length; i++) gradient[i] = (gradient[i] - along * unit[i]) * inverse;
}

static double TYPED(imbalance)(const Work *work, const REAL *vectors, REAL *gradient) {
  const int64_t length = work->length;
  double total = 2 * log((double)work->count / 2);
  for (int64_t row = 0; row < work->count; row++) {
    double share = 0;
#pragma omp simd reduction(+ : share)
    for (int64_t i = 0; i < length; i++) share += vectors[row * length + i];
    share /= (double)length;
    const REAL slope = (REAL)(share_slope(share) / (double)length);
    total += share_term(share);
    for (int64_t i = 0; gradient && i < length; i++) gradient[row * length + i] += slope;
  }
  return total;
}

static Status TYPED(run)(const Work *work, const Tensor *vectors, bool balancing, Tensor *loss, Tensor *gradient) {
  REAL *slopes = gradient ? gradient->data : NULL;
  bool succeeded = true;
  double total = 0;
#pragma omp parallel num_threads(work->parts) reduction(& : succeeded)
  {
#pragma omp for
    for (int64_t row = 0; row < work->count; row++) TYPED(normalise)(work, vectors->data, row);
#pragma omp for ordered
    for (int part = 0; part < work->parts; part++) {
      double own = 0;
      succeeded &= TYPED(run_part)(work, part, slopes != NULL, &own);
#pragma omp ordered
      total += own;
    }
#pragma omp for nowait
    for (int64_t row = 0; row < (slopes ? work->count : 0); row++)
      TYPED(pull_back)(work, row, slopes + row * work->length);
  }
  total /= (double)work->count;
  if (balancing) total += TYPED(imbalance)(work, vectors->data, slopes);
  *(REAL *)loss->data = (REAL)total;
  return gemm_status(succeeded);
}
