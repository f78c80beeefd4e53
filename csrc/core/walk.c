#include "core/walk.h"

Walk walk_over(const Tensor *tensor) {
  Walk walk = {.data = tensor->data, .dtype = tensor->dtype, .size = {1}, .stride = {1}};
  for (int axis = 0; axis < tensor->rank; axis++) {
    const int64_t size = tensor->size[axis], stride = tensor->stride[axis];
    if (size == 1) continue;
    if (walk.rank > 0 && walk.stride[walk.rank - 1] == stride * size)
      walk.size[walk.rank - 1] *= size;
    else
      walk.size[walk.rank++] = size;
    walk.stride[walk.rank - 1] = stride;
  }
  walk.rank = MAX(walk.rank, 1);
  return walk;
}
