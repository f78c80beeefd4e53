#include "nn/reduce.h"

const char *const reduction_names[] = {"sum", "prod", "max", "min", "argmax", "argmin", NULL};

static DType total_dtype(DType dtype) {
  return dtype_is_float(dtype) ? dtype : INT64;
}

Status reduce_axes(Reduction reduction, const Tensor *source, int first, int last, Tensor *out) {
  const Fold fold = tensor_fold(source, first, last);
  REQUIRE(fold.length > 0 || reduction <= REDUCE_PROD, "cannot take the %s of no elements, in a %s tensor",
          reduction_names[reduction], SHAPE_OF(source));
  DType dtype = reduction <= REDUCE_PROD ? total_dtype(source->dtype) : source->dtype;
  if (reduction >= REDUCE_ARGMAX) dtype = INT64;
  int64_t size[MAX_RANK];
  for (int axis = 0; axis < source->rank; axis++) size[axis] = axis >= first && axis <= last ? 1 : source->size[axis];
  TRY(tensor_create(out, tensor_device(source), dtype, source->rank, size));
  return tensor_device(source)->reduce->reduce(reduction, source, fold, out);
}

Status cumulative_sum(const Tensor *source, int axis, Tensor *out) {
  TRY(tensor_create_like(out, source, total_dtype(source->dtype)));
  return tensor_device(source)->reduce->cumsum(source, tensor_fold(source, axis, axis), out);
}
