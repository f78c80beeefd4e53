#include "core/cpu.h"
#include "nn/index.h"

INLINE void gather_rows(const char *source, Fold fold, int64_t picks, const Tensor *index, char *out, int64_t outer,
                        int64_t begin, int64_t end, int64_t width) {
  const int64_t *positions = index->data;
  const char *from = source + outer * fold.length * fold.inner * width;
  for (int64_t pick = begin; pick < end; pick++) {
    const int64_t at = (outer * picks + pick) * fold.inner;
    if (index->rank > 1)
      for (int64_t i = 0; i < fold.inner; i++)
        memcpy(out + (at + i) * width, from + ((positions[at + i] - 1) * fold.inner + i) * width, width);
    else if (fold.inner == 1)
      memcpy(out + at * width, from + (positions[pick] - 1) * width, width);
    else
      memcpy(out + at * width, from + (positions[pick] - 1) * fold.inner * width, fold.inner * width);
  }
}

static void gather(const Tensor *source, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  if (tensor_count(out) == 0) return;
  const int64_t span = ceil_div(PARALLEL_GRAIN, fold.inner);
#pragma omp parallel for collapse(2) if (tensor_count(out) > PARALLEL_GRAIN)
  for (int64_t outer = 0; outer < fold.outer; outer++) {
    for (int64_t begin = 0; begin < picks; begin += span) {
      const int64_t end = MIN(begin + span, picks);
      switch (dtype_size(out->dtype)) {
      case 1: gather_rows(source->data, fold, picks, index, out->data, outer, begin, end, 1); break;
      case 2: gather_rows(source->data, fold, picks, index, out->data, outer, begin, end, 2); break;
      case 4: gather_rows(source->data, fold, picks, index, out->data, outer, begin, end, 4); break;
      default: gather_rows(source->data, fold, picks, index, out->data, outer, begin, end, 8); break;
      }
    }
  }
}

static void scatter_add(const Tensor *values, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  const int64_t *positions = index->data;
  const DType dtype = out->dtype;
#pragma omp parallel for if (tensor_count(values) > PARALLEL_GRAIN)
  for (int64_t outer = 0; outer < fold.outer; outer++) {
    for (int64_t pick = 0; pick < picks; pick++) {
      for (int64_t i = 0; i < fold.inner; i++) {
        const int64_t from = (outer * picks + pick) * fold.inner + i;
        const int64_t to = (outer * fold.length + positions[index->rank > 1 ? from : pick] - 1) * fold.inner + i;
        if (dtype == FLOAT32)
          ((float *)out->data)[to] += ((const float *)values->data)[from];
        else if (dtype == FLOAT64)
          ((double *)out->data)[to] += ((const double *)values->data)[from];
        else
          ((int64_t *)out->data)[to] += ((const int64_t *)values->data)[from];
      }
    }
  }
}

static Status nonzero(const Tensor *mask, Tensor *out) {
  const uint8_t *flags = mask->data;
  int64_t *positions = out->data;
  for (int64_t i = 0, found = 0; found < out->size[0]; i++) {
    positions[found] = i + 1;
    found += flags[i] != 0;
  }
  return STATUS_OK;
}

const IndexKernels FOR_ISA(index_kernels) = {.gather = gather, .scatter_add = scatter_add, .nonzero = nonzero};
