#include "core/cuda.cuh"

extern "C" {
#include "nn/adam.h"
}

template <typename Real>
static void step_as(const Adam *adam, const Tensor *gradients, const Tensor *weights, const Tensor *means,
                    const Tensor *squares) {
  ADAM_FACTORS(Real, adam);
  const Real *gradient = elements<const Real>(gradients);
  Real *weight = elements<Real>(weights), *mean = elements<Real>(means), *square = elements<Real>(squares);
  for_each(tensor_count(weights), [=] __device__(int64_t i) {
    Real own_weight = weight[i], own_mean = mean[i], own_square = square[i];
    ADAM_UPDATE(Real, gradient[i], own_weight, own_mean, own_square);
    weight[i] = own_weight, mean[i] = own_mean, square[i] = own_square;
  });
}

static void step(const Adam *adam, const Tensor *gradient, const Tensor *weight, const Tensor *mean,
                 const Tensor *square) {
  (weight->dtype == FLOAT32 ? step_as<float> : step_as<double>)(adam, gradient, weight, mean, square);
}

extern const AdamKernels adam_kernels_cuda = {step};
