#include "core/chunk_cpu.h"
#include "core/random.h"

static void fill(Distribution distribution, const Tensor *streams, Tensor *out) {
  const int64_t rows = streams->size[0], length = tensor_count(out) / rows;
  const uint64_t(*stream)[2] = streams->data;
  const Walk walk = walk_over(out);
#pragma omp parallel for collapse(2) if (rows * length > PARALLEL_GRAIN)
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t first = 0; first < length; first += CHUNK) {
      const int64_t count = MIN(CHUNK, length - first);
      uint64_t bits[CHUNK];
      for (int64_t i = 0; i < count; i++) bits[i] = random_bits(stream[row][0], stream[row][1] + first + i);
      Chunk values;
      const DType drawn = distribution == DRAW_NORMAL ? FLOAT32 : out->dtype;
      if (distribution == DRAW_NORMAL)
        for (int64_t i = 0; i < count; i++) values.float32[i] = normal_float(bits[i]);
      else if (drawn == FLOAT32)
        for (int64_t i = 0; i < count; i++) values.float32[i] = uniform_float(bits[i]);
      else
        for (int64_t i = 0; i < count; i++) values.float64[i] = uniform_double(bits[i]);
      chunk_write(&walk, row * length + first, count, drawn, &values);
    }
  }
}

const RandomKernels FOR_ISA(random_kernels) = {.fill = fill};
