// A merge sort in which each element finds its own place, by a binary search of the neighbouring run.
// No run needs more than its best `keep`, so a small top-k drops most elements after a few passes.
#include "core/walk_cuda.cuh"

#include <utility>

extern "C" {
#include "nn/sort.h"
}

struct Ranked {
  uint64_t key;
  int64_t position;
};

static void merge_runs(const Ranked *from, int64_t rows, int64_t length, int64_t width, int64_t keep, Ranked *to) {
  const int64_t runs = ceil_div(length, width), held = MIN(width, keep);
  for_each(rows * runs * held, [=] __device__(int64_t row) {
    const int64_t rank = peel(row, held), run = peel(row, runs);
    if (run * width + rank >= length) return;
    const Ranked own = from[row * length + run * width + rank];
    const int64_t other = (run ^ 1) * width;
    int64_t low = 0, high = clamp_index(length - other, 0, held);
    while (low < high) {
      const int64_t middle = (low + high) / 2;
      const uint64_t key = from[row * length + other + middle].key;
      if (key < own.key || (key == own.key && run % 2 == 1))
        low = middle + 1;
      else
        high = middle;
    }
    if (rank + low < keep) to[row * length + run / 2 * 2 * width + rank + low] = own;
  });
}

static Status top_positions(const Tensor *source, bool largest, Tensor *out) {
  const int64_t length = source->size[source->rank - 1], keep = out->size[out->rank - 1];
  const int64_t rows = tensor_count(out) / keep;
  TEMPORARY(scratch);
  TRY(create(&scratch, UINT8, {2, rows, length, sizeof(Ranked)}));
  Ranked *ranked = elements<Ranked>(&scratch), *spare = ranked + rows * length;
  const Walk walk = walk_over(source);
  const bool real = dtype_is_float(source->dtype);
  for_each(rows * length, [=] __device__(int64_t i) {
    const uint64_t key = real ? key_of_double(read<double>(walk, i)) : key_of_integer(read<int64_t>(walk, i));
    ranked[i] = {largest ? ~key : key, i % length + 1};
  });
  for (int64_t width = 1; width < length; width *= 2) {
    merge_runs(ranked, rows, length, width, keep, spare);
    std::swap(ranked, spare);
  }
  int64_t *positions = elements<int64_t>(out);
  for_each(rows * keep, [=] __device__(int64_t i) { positions[i] = ranked[i / keep * length + i % keep].position; });
  return STATUS_OK;
}

extern const SortKernels sort_kernels_cuda = {top_positions};
