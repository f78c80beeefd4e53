#include "nn/index.h"

#include "nn/elementwise.h"
#include "nn/reduce.h"

#include <inttypes.h>

static Status reduce_to_integer(Reduction reduction, const Tensor *source, int64_t *value) {
  TEMPORARY(result);
  TRY(reduce_axes(reduction, source, 0, source->rank - 1, &result));
  TEMPORARY(fetched);
  TRY(tensor_move(&result, host_device(), &fetched));
  *value = *(const int64_t *)fetched.data;
  return STATUS_OK;
}

// Gives the index as contiguous int64, and the shape of what it picks from `source`.
static Status prepare(const Tensor *source, int axis, const Tensor *index, Tensor *positions, int64_t *size) {
  const Device *device = NULL;
  TRY(tensor_common_device(2, (const Tensor *[]){source, index}, &device));
  REQUIRE(!dtype_is_float(index->dtype) && index->dtype != BOOL, "an index holds integers, not %s; use :to(\"int64\")",
          dtype_names[index->dtype]);
  memcpy(size, source->size, sizeof source->size);
  size[axis] = index->size[index->rank == 1 ? 0 : axis];
  REQUIRE(index->rank == 1 || tensor_has_shape(index, source->rank, size),
          "an index into dimension %d of a %s tensor must match its other dimensions, but is %s", axis + 1,
          SHAPE_OF(source), SHAPE_OF(index));
  TRY(tensor_dense(index, INT64, positions));
  if (tensor_count(index) == 0) return STATUS_OK;
  int64_t lowest = 0, highest = 0;
  TRY(reduce_to_integer(REDUCE_MIN, positions, &lowest));
  TRY(reduce_to_integer(REDUCE_MAX, positions, &highest));
  REQUIRE(lowest >= 1 && highest <= source->size[axis],
          "index %" PRId64 " is outside 1 to %" PRId64 " in dimension %d of a %s tensor", lowest < 1 ? lowest : highest,
          source->size[axis], axis + 1, SHAPE_OF(source));
  return STATUS_OK;
}

Status index_gather(const Tensor *source, int axis, const Tensor *index, Tensor *out) {
  int64_t size[MAX_RANK];
  TEMPORARY(positions);
  TEMPORARY(dense);
  TRY(prepare(source, axis, index, &positions, size));
  TRY(tensor_dense(source, source->dtype, &dense));
  TRY(tensor_create(out, tensor_device(source), source->dtype, source->rank, size));
  tensor_device(source)->index->gather(&dense, tensor_fold(source, axis, axis), size[axis], &positions, out);
  return STATUS_OK;
}

Status index_scatter_add(const Tensor *base, int axis, const Tensor *index, const Tensor *values, Tensor *out) {
  int64_t size[MAX_RANK];
  const Device *device = NULL;
  TEMPORARY(positions);
  TEMPORARY(addends);
  TEMPORARY(sums);
  TRY(tensor_common_device(2, (const Tensor *[]){base, values}, &device));
  TRY(prepare(base, axis, index, &positions, size));
  REQUIRE(tensor_has_shape(values, base->rank, size), "the index picks %s places, but the values are %s",
          shape_text(base->rank, size).text, SHAPE_OF(values));
  const DType dtype = dtype_promote(base->dtype, values->dtype);
  TRY(tensor_dense(values, dtype_working(dtype), &addends));
  TRY(tensor_convert(base, dtype_working(dtype), &sums));
  device->index->scatter_add(&addends, tensor_fold(base, axis, axis), size[axis], &positions, &sums);
  return tensor_dense(&sums, dtype, out);
}

Status index_nonzero(const Tensor *mask, Tensor *out) {
  int64_t count = 0;
  TEMPORARY(dense);
  TRY(tensor_dense(mask, BOOL, &dense));
  TRY(reduce_to_integer(REDUCE_SUM, &dense, &count));
  TRY(tensor_create(out, tensor_device(mask), INT64, SIZES(count)));
  return tensor_device(mask)->index->nonzero(&dense, out);
}
