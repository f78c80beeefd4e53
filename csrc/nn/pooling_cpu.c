#include "core/cpu.h"
#include "nn/pooling.h"

enum { BLOCK_CHANNELS = 256 };

INLINE int64_t pixel_offset(const Tensor *images, int64_t image, int64_t y, int64_t x) {
  return ((image * images->size[1] + y) * images->size[2] + x) * images->size[3];
}

#define TYPED_BODY "nn/pooling_cpu.inc"
#include "core/each_float.h"

static void forward(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners) {
#pragma omp parallel for collapse(2) if (tensor_count(input) > PARALLEL_GRAIN)
  for (int64_t image = 0; image < out->size[0]; image++)
    for (int64_t y = 0; y < out->size[1]; y++)
      for (int64_t channel = 0; channel < out->size[3]; channel += BLOCK_CHANNELS)
        FOR_FLOAT_TYPE(out->dtype, forward_row)(pooling, input, out, winners, image, y, channel);
}

static void backward(const Pooling *pooling, const Tensor *gradient, const Tensor *winners, Tensor *out) {
#pragma omp parallel for collapse(2) if (tensor_count(out) > PARALLEL_GRAIN)
  for (int64_t image = 0; image < out->size[0]; image++)
    for (int64_t y = 0; y < out->size[1]; y++)
      for (int64_t channel = 0; channel < out->size[3]; channel += BLOCK_CHANNELS)
        FOR_FLOAT_TYPE(out->dtype, backward_row)(pooling, gradient, winners, out, image, y, channel);
}

const PoolingKernels FOR_ISA(pooling_kernels) = {.forward = forward, .backward = backward};
