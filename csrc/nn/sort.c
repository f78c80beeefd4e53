#include "nn/sort.h"

#include <inttypes.h>

Status sort_top_positions(const Tensor *source, int64_t count, bool largest, Tensor *out) {
  REQUIRE(source->rank > 0, "cannot sort a scalar");
  const int last = source->rank - 1;
  REQUIRE(count >= 0 && count <= source->size[last], "cannot take the top %" PRId64 " of %" PRId64 " elements", count,
          source->size[last]);
  REQUIRE(source->size[last] <= INT32_MAX, "cannot sort over 2^31 elements in a row, as a %s tensor has",
          SHAPE_OF(source));
  int64_t size[MAX_RANK];
  memcpy(size, source->size, sizeof size);
  size[last] = count;
  TRY(tensor_create(out, tensor_device(source), INT64, source->rank, size));
  return tensor_count(out) ? tensor_device(source)->sort->top_positions(source, largest, out) : STATUS_OK;
}
