#include "core/walk_cuda.cuh"

extern "C" {
#include "nn/index.h"
#include "nn/reduce.h"
}

template <typename Element>
static void gather_as(const Tensor *source, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  const Element *from = elements<const Element>(source);
  const int64_t *positions = elements<const int64_t>(index);
  Element *to = elements<Element>(out);
  const bool by_element = index->rank > 1;
  for_each(tensor_count(out), [=] __device__(int64_t at) {
    int64_t outer = at;
    const int64_t column = peel(outer, fold.inner), pick = peel(outer, picks);
    to[at] = from[(outer * fold.length + positions[by_element ? at : pick] - 1) * fold.inner + column];
  });
}

static void gather(const Tensor *source, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  const size_t width = dtype_size(out->dtype);
  (width == 1   ? gather_as<uint8_t>
   : width == 2 ? gather_as<uint16_t>
   : width == 4 ? gather_as<uint32_t>
                : gather_as<uint64_t>)(source, fold, picks, index, out);
}

// One thread owns each line of the result, which needs no atomics and keeps the order of the sums.
template <typename Value>
static void scatter_add_as(const Tensor *values, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  const Value *from = elements<const Value>(values);
  const int64_t *positions = elements<const int64_t>(index);
  Value *to = elements<Value>(out);
  const bool by_element = index->rank > 1;
  for_each(fold.outer * fold.inner, [=] __device__(int64_t outer) {
    const int64_t column = peel(outer, fold.inner);
    for (int64_t pick = 0; pick < picks; pick++) {
      const int64_t at = (outer * picks + pick) * fold.inner + column;
      to[(outer * fold.length + positions[by_element ? at : pick] - 1) * fold.inner + column] += from[at];
    }
  });
}

static void scatter_add(const Tensor *values, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  FOR_WORKING_TYPE(out->dtype, scatter_add_as)(values, fold, picks, index, out);
}

static Status nonzero(const Tensor *mask, Tensor *out) {
  const int64_t count = tensor_count(mask);
  TEMPORARY(running);
  TRY(create(&running, INT64, {count}));
  TRY(cuda.reduce->cumsum(mask, {1, count, 1}, &running));
  const uint8_t *flags = elements<const uint8_t>(mask);
  const int64_t *places = elements<const int64_t>(&running);
  int64_t *positions = elements<int64_t>(out);
  for_each(count, [=] __device__(int64_t i) {
    if (flags[i]) positions[places[i] - 1] = i + 1;
  });
  return STATUS_OK;
}

extern const IndexKernels index_kernels_cuda = {gather, scatter_add, nonzero};
