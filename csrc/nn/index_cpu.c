#include "core/cpu.h"
#include "nn/index.h"

#include <endian.h>

INLINE void gather_rows(const char *source, Fold fold, int64_t picks, const Tensor *index, char *out, int64_t begin,
                        int64_t end, int64_t width) {
  const int64_t *positions = index->data;
  const bool by_element = index->rank > 1;
  for (int64_t outer = begin / picks, row = begin; row < end; outer++) {
    const char *from = source + outer * fold.length * fold.inner * width;
    const int64_t stop = MIN((outer + 1) * picks, end), skipped = by_element ? 0 : outer * picks;
    if (fold.inner == 1)
      for (; row < stop; row++) memcpy(out + row * width, from + (positions[row - skipped] - 1) * width, width);
    else if (by_element)
      for (; row < stop; row++)
        for (int64_t i = 0, at = row * fold.inner; i < fold.inner; i++, at++)
          memcpy(out + at * width, from + ((positions[at] - 1) * fold.inner + i) * width, width);
    else
      for (const int64_t bytes = fold.inner * width; row < stop; row++) {
        __builtin_prefetch(from + (positions[MIN(row + 16, stop - 1) - skipped] - 1) * bytes);
        memcpy(out + row * bytes, from + (positions[row - skipped] - 1) * bytes, bytes);
      }
  }
}

static void gather(const Tensor *source, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  if (tensor_count(out) == 0) return;
  const int64_t span = ceil_div(PARALLEL_GRAIN, fold.inner), rows = fold.outer * picks;
#pragma omp parallel for if (rows > span)
  for (int64_t begin = 0; begin < rows; begin += span) {
    const int64_t end = MIN(begin + span, rows);
    switch (dtype_size(out->dtype)) {
    case 1: gather_rows(source->data, fold, picks, index, out->data, begin, end, 1); break;
    case 2: gather_rows(source->data, fold, picks, index, out->data, begin, end, 2); break;
    case 4: gather_rows(source->data, fold, picks, index, out->data, begin, end, 4); break;
    default: gather_rows(source->data, fold, picks, index, out->data, begin, end, 8); break;
    }
  }
}

#define SCATTER_ADD(Value)                                                                                   \
  {                                                                                                          \
    typedef Value Element;                                                                                   \
    const Element *restrict from = (const Element *)values->data + outer * picks * inner;                    \
    Element *restrict to = (Element *)out->data + outer * fold.length * inner;                               \
    if (inner == 1)                                                                                          \
      for (int64_t pick = 0; pick < picks; pick++) to[positions[pick] - 1] += from[pick];                    \
    else if (by_element)                                                                                     \
      for (int64_t at = 0; at < picks * inner; at += inner)                                                  \
        for (int64_t i = 0; i < inner; i++) to[(positions[at + i] - 1) * inner + i] += from[at + i];         \
    else                                                                                                     \
      for (int64_t pick = 0; pick < picks; pick++)                                                           \
        for (int64_t i = 0; i < inner; i++) to[(positions[pick] - 1) * inner + i] += from[pick * inner + i]; \
    break;                                                                                                   \
  }

static void scatter_add(const Tensor *values, Fold fold, int64_t picks, const Tensor *index, Tensor *out) {
  const bool by_element = index->rank > 1;
  const int64_t inner = fold.inner;
#pragma omp parallel for if (fold.outer > 1 && tensor_count(values) > PARALLEL_GRAIN)
  for (int64_t outer = 0; outer < fold.outer; outer++) {
    const int64_t *positions = (const int64_t *)index->data + (by_element ? outer * picks * inner : 0);
    switch (out->dtype) {
    case FLOAT32: SCATTER_ADD(float)
    case FLOAT64: SCATTER_ADD(double)
    default: SCATTER_ADD(int64_t)
    }
  }
}

// Flags are packed into words, so that the time goes by the true ones.
static Status nonzero(const Tensor *mask, Tensor *out) {
  const int64_t count = tensor_count(mask);
  int64_t *positions = out->data;
  for (int64_t first = 0; first < count; first += 64) {
    uint64_t eights[8] = {0}, bits = 0;
    if (count - first >= 64)
      memcpy(eights, (const char *)mask->data + first, 64);
    else
      memcpy(eights, (const char *)mask->data + first, count - first);
    for (int i = 0; i < 8; i++) bits |= (le64toh(eights[i]) & 0x0101010101010101U) * 0x0102040810204080U >> 56 << 8 * i;
    for (; bits; bits &= bits - 1) *positions++ = first + __builtin_ctzll(bits) + 1;
  }
  return STATUS_OK;
}

const IndexKernels FOR_ISA(index_kernels) = {.gather = gather, .scatter_add = scatter_add, .nonzero = nonzero};
