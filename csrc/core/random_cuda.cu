#include "core/walk_cuda.cuh"

extern "C" {
#include "core/random.h"
}

static void fill(Distribution distribution, const Tensor *streams, Tensor *out) {
  const int64_t length = tensor_count(out) / streams->size[0];
  const uint64_t *rows = elements<const uint64_t>(streams);
  const Walk walk = walk_over(out);
  for_each(tensor_count(out), [=] __device__(int64_t index) {
    int64_t row = index;
    const int64_t draw = peel(row, length);
    const uint64_t bits = random_bits(rows[2 * row], rows[2 * row + 1] + draw);
    if (distribution == DRAW_NORMAL)
      write(walk, index, normal_float(bits));
    else if (walk.dtype == FLOAT32)
      write(walk, index, uniform_float(bits));
    else
      write(walk, index, uniform_double(bits));
  });
}

extern const RandomKernels random_kernels_cuda = {fill};
