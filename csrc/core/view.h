// Views share their source's storage and copy nothing. Axes must already be in range.
#pragma once

#include "core/tensor.h"

// Every `step`-th element along an axis, `count` of them from `first`. A negative step runs backwards.
EXPORTED Status view_slice(const Tensor *source, int axis, int64_t first, int64_t count, int64_t step, Tensor *out);

Status view_permute(const Tensor *source, int rank, const int *axes, Tensor *out);

// Repeats axes of size 1, and adds leading ones, to reach a shape.
Status view_expand(const Tensor *source, int rank, const int64_t *size, Tensor *out);

// The same, unchecked and uncounted: `out` lasts as long as `source`, and is not released.
void view_borrow_expanded(const Tensor *source, int rank, const int64_t *size, Tensor *out);

// Fills in a size of -1, and checks that the shape holds as many elements as `source`.
Status shape_resolve(const Tensor *source, int rank, int64_t *size);

// Gives false, and no view, when the strides do not allow one.
bool view_reshape(const Tensor *source, int rank, const int64_t *size, Tensor *out);

// The shape to which all of several tensors expand.
Status shape_broadcast(int count, const Tensor *const *tensors, int *rank, int64_t *size);

// Removes, in place, the axes from `first` to `last`, whose sizes are 1.
void view_drop_axes(Tensor *view, int first, int last);
