// Similarities exist only a block of rows at a time, so memory grows with n and each takes one exponential.
#include "nn/contrastive.h"
#include "nn/gemm_cpu.h"

enum { BLOCK_ROWS = 96 };

typedef struct {
  int64_t count, length;
  int parts;
  double temperature;
  Tensor units, inverse_norms; // the vectors at unit length, and what made them so
  Tensor blocks, pulls;        // for each part: similarities, and its share of the gradient at the unit vectors
} Work;

static void work_release(Work *work) {
  tensor_release(&work->units);
  tensor_release(&work->inverse_norms);
  tensor_release(&work->blocks);
  tensor_release(&work->pulls);
}

#define TYPED_BODY "nn/contrastive_cpu.inc"
#define SKIP_BFLOAT16
#include "core/each_float.h"

static Status run(const Tensor *vectors, double temperature, bool balancing, Tensor *loss, Tensor *gradient) {
  const int64_t count = vectors->size[0], length = vectors->size[1];
  const int parts = (int)MIN(omp_get_max_threads(), ceil_div(count, BLOCK_ROWS));
  const DType dtype = vectors->dtype;
  __attribute__((cleanup(work_release)))
  Work work = {.count = count, .length = length, .parts = parts, .temperature = temperature};
  TRY(tensor_create_like(&work.units, vectors, dtype));
  TRY(tensor_create(&work.inverse_norms, host_device(), dtype, SIZES(count)));
  TRY(tensor_create(&work.blocks, host_device(), dtype, SIZES(parts, BLOCK_ROWS, count)));
  TRY(tensor_create(&work.pulls, host_device(), dtype, SIZES(parts, count, length)));
  return (dtype == FLOAT32 ? run_float32 : run_float64)(&work, vectors, balancing, loss, gradient);
}

const ContrastiveKernels FOR_ISA(contrastive_kernels) = {.run = run};
