static void TYPED(step)(const Adam *adam, int64_t count, const void *gradients, void *weights, void *means,
                        void *squares) {
  ADAM_FACTORS(REAL, adam);
  const REAL *gradient = gradients;
  REAL *weight = weights, *mean = means, *square = squares;
#pragma omp parallel for simd if (parallel : count > PARALLEL_GRAIN)
  for (int64_t i = 0; i < count; i++) ADAM_UPDATE(REAL, gradient[i], weight[i], mean[i], square[i]);
}
