#include "core/view.h"

#include <inttypes.h>

Status view_slice(const Tensor *source, int axis, int64_t first, int64_t count, int64_t step, Tensor *out) {
  const int64_t size = source->size[axis];
  int64_t last = first;
  const bool overflows =
      count > 0 && (__builtin_mul_overflow(count - 1, step, &last) || __builtin_add_overflow(first, last, &last));
  REQUIRE(count >= 0 && step != 0, "a slice needs a count of 0 or more and a step other than 0");
  REQUIRE(!overflows && first >= 0 && last >= 0 && MAX(first, last) < size + (count == 0),
          "positions %" PRId64 " to %" PRId64 " are outside 1 to %" PRId64 " in dimension %d of a %s tensor", first + 1,
          last + 1, size, axis + 1, SHAPE_OF(source));
  tensor_share(source, out);
  out->size[axis] = count;
  if (count > 1) out->stride[axis] *= step;
  if (tensor_count(out) > 0)
    out->data = (char *)source->data + first * source->stride[axis] * (int64_t)dtype_size(source->dtype);
  return STATUS_OK;
}

void view_drop_axes(Tensor *view, int first, int last) {
  const int dropped = last - first + 1;
  view->rank -= dropped;
  for (int axis = first; axis < view->rank; axis++) {
    view->size[axis] = view->size[axis + dropped];
    view->stride[axis] = view->stride[axis + dropped];
  }
}

Status view_permute(const Tensor *source, int rank, const int *axes, Tensor *out) {
  unsigned seen = 0;
  for (int axis = 0; axis < rank; axis++) seen |= 1U << axes[axis];
  REQUIRE(rank == source->rank && seen == (1U << rank) - 1, "permute must name each dimension of a %s tensor once",
          SHAPE_OF(source));
  tensor_share(source, out);
  for (int axis = 0; axis < rank; axis++) {
    out->size[axis] = source->size[axes[axis]];
    out->stride[axis] = source->stride[axes[axis]];
  }
  return STATUS_OK;
}

void view_borrow_expanded(const Tensor *source, int rank, const int64_t *size, Tensor *out) {
  const int added = rank - source->rank;
  *out = *source;
  out->rank = rank;
  for (int axis = 0; axis < rank; axis++) {
    out->size[axis] = size[axis];
    out->stride[axis] = axis >= added && source->size[axis - added] == size[axis] ? source->stride[axis - added] : 0;
  }
}

Status view_expand(const Tensor *source, int rank, const int64_t *size, Tensor *out) {
  TRY(shape_check(rank, size));
  const int added = rank - source->rank;
  bool fits = added >= 0;
  for (int axis = 0; fits && axis < source->rank; axis++)
    fits = source->size[axis] == 1 || source->size[axis] == size[axis + added];
  REQUIRE(fits, "cannot broadcast %s to %s", SHAPE_OF(source), shape_text(rank, size).text);
  Tensor view;
  view_borrow_expanded(source, rank, size, &view);
  tensor_share(&view, out);
  return STATUS_OK;
}

Status shape_resolve(const Tensor *source, int rank, int64_t *size) {
  int open_axis = 0;
  while (open_axis < rank && size[open_axis] != -1) open_axis++;
  if (open_axis < rank) size[open_axis] = 1;
  TRY(shape_check(rank, size));
  const int64_t known = shape_count(rank, size), count = tensor_count(source);
  const bool fits = known == count || (open_axis < rank && known > 0 && count % known == 0);
  if (open_axis < rank) size[open_axis] = !fits ? -1 : known > 0 ? count / known : 1;
  REQUIRE(fits, "cannot reshape %s to %s", SHAPE_OF(source), shape_text(rank, size).text);
  return STATUS_OK;
}

bool view_reshape(const Tensor *source, int rank, const int64_t *size, Tensor *out) {
  Tensor view = *source;
  view.rank = rank;
  for (int axis = 0; axis < rank; axis++) view.size[axis] = size[axis];
  tensor_set_contiguous_strides(&view);
  if (!tensor_is_contiguous(source)) {
    // From the last axis, each new axis takes a factor of a run of old axes that lie evenly in memory.
    int old = source->rank;
    int64_t left = 1, stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
      while (left % size[axis] != 0) {
        if (--old < 0) return false;
        if (source->size[old] == 1) continue;
        if (left == 1)
          stride = source->stride[old];
        else if (source->stride[old] != stride * left)
          return false;
        left *= source->size[old];
      }
      view.stride[axis] = stride;
      stride *= size[axis];
      left /= size[axis];
    }
  }
  tensor_share(&view, out);
  return true;
}

Status shape_broadcast(int count, const Tensor *const *tensors, int *rank, int64_t *size) {
  *rank = 0;
  for (int i = 0; i < count; i++) *rank = MAX(*rank, tensors[i]->rank);
  for (int back = 1; back <= *rank; back++) {
    const Tensor *longest = NULL;
    for (int i = 0; i < count; i++) {
      const Tensor *tensor = tensors[i];
      if (back > tensor->rank || tensor->size[tensor->rank - back] == 1) continue;
      REQUIRE(!longest || longest->size[longest->rank - back] == tensor->size[tensor->rank - back],
              "shapes %s and %s do not broadcast", SHAPE_OF(longest), SHAPE_OF(tensor));
      longest = tensor;
    }
    size[*rank - back] = longest ? longest->size[longest->rank - back] : 1;
  }
  return STATUS_OK;
}
