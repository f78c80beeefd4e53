#include "nn/bands_cpu.h"
#include "nn/pooling.h"

enum { BLOCK_CHANNELS = 256 };

INLINE int64_t pixel_offset(const Tensor *images, int64_t image, int64_t y, int64_t x) {
  return ((image * images->size[1] + y) * images->size[2] + x) * images->size[3];
}

#define TYPED_BODY "nn/pooling_cpu.inc"
#include "core/each_float.h"

// Where a window stays in its column, a whole row counts as one pixel's channels, which makes the inner loops long.
static Tensor widest_pixels(const Pooling *pooling, const Tensor *images) {
  Tensor view = *images;
  if (pooling->size[1] > 1 || pooling->stride[1] > 1 || pooling->scale) return view;
  view.size[3] *= view.size[2];
  view.size[2] = 1;
  return view;
}

static void forward(const Pooling *pooling, const Tensor *images, Tensor *pooled, Tensor *winners) {
  Tensor views[] = {widest_pixels(pooling, images), widest_pixels(pooling, pooled)}, *input = &views[0],
         *out = &views[1];
#pragma omp parallel for collapse(2) if (tensor_count(input) > PARALLEL_GRAIN)
  for (int64_t image = 0; image < out->size[0]; image++)
    for (int64_t y = 0; y < out->size[1]; y++)
      for (int64_t channel = 0; channel < out->size[3]; channel += BLOCK_CHANNELS)
        FOR_FLOAT_TYPE(out->dtype, forward_row)(pooling, input, out, winners, image, y, channel);
}

static void backward(const Pooling *pooling, const Tensor *pooled, const Tensor *winners, Tensor *images) {
  Tensor views[] = {widest_pixels(pooling, pooled), widest_pixels(pooling, images)}, *gradient = &views[0],
         *out = &views[1];
#pragma omp parallel for collapse(2) if (tensor_count(out) > PARALLEL_GRAIN)
  for (int64_t image = 0; image < out->size[0]; image++)
    for (int64_t y = 0; y < out->size[1]; y++)
      for (int64_t channel = 0; channel < out->size[3]; channel += BLOCK_CHANNELS)
        FOR_FLOAT_TYPE(out->dtype, backward_row)(pooling, gradient, winners, out, image, y, channel);
}

const PoolingKernels FOR_ISA(pooling_kernels) = {.forward = forward, .backward = backward, .bands = bands_run};
