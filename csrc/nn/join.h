#pragma once

#include "core/tensor.h"

// Joins one or more tensors along an axis, in a type that holds them all.
Status tensor_join(int count, const Tensor *const *parts, int axis, Tensor *out);
