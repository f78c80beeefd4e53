static void TYPED(step)(const Adam *adam, int64_t count, const void *gradients, void *weights, void *means,
                        void *squares) {
  ADAM_FACTORS(REAL, adam);
#pragma omp parallel for if (count > PARALLEL_GRAIN)
  for (int64_t begin = 0; begin < count; begin += SPAN) {
    const REAL *gradient = gradients;
    REAL *weight = weights, *mean = means, *square = squares;
    const int64_t end = MIN(begin + SPAN, count);
#pragma omp simd
    for (int64_t i = begin; i < end; i++) ADAM_UPDATE(REAL, gradient[i], weight[i], mean[i], square[i]);
  }
}
