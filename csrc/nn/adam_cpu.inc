static void TYPED(step)(const Adam *adam, int64_t count, const void *gradients, void *weights, void *means,
                        void *squares) {
  const REAL rate = (REAL)(adam->learning_rate / (1 - pow(adam->beta1, (double)adam->step)));
  const REAL unbias = (REAL)(1 / sqrt(1 - pow(adam->beta2, (double)adam->step)));
  const REAL mean_share = (REAL)(1 - adam->beta1), square_share = (REAL)(1 - adam->beta2);
  const REAL epsilon = (REAL)adam->epsilon, decay = (REAL)adam->weight_decay;
  const REAL *gradient = gradients;
  REAL *weight = weights, *mean = means, *square = squares;
#pragma omp parallel for simd if (parallel : count > PARALLEL_GRAIN)
  for (int64_t i = 0; i < count; i++) {
    const REAL g = gradient[i] + decay * weight[i];
    mean[i] += mean_share * (g - mean[i]);
    square[i] += square_share * (g * g - square[i]);
    weight[i] -= rate * mean[i] / (SQRT(square[i]) * unbias + epsilon);
  }
}
