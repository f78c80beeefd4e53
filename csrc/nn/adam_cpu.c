#include "core/cpu.h"
#include "nn/adam.h"

enum { SPAN = PARALLEL_GRAIN / 8 };

#define TYPED_BODY "nn/adam_cpu.inc"
#define SKIP_BFLOAT16
#include "core/each_float.h"

static void step(const Adam *adam, const Tensor *gradient, const Tensor *weight, const Tensor *mean,
                 const Tensor *square) {
  (weight->dtype == FLOAT32 ? step_float32 : step_float64)(adam, tensor_count(weight), gradient->data, weight->data,
                                                           mean->data, square->data);
}

const AdamKernels FOR_ISA(adam_kernels) = {.step = step};
