// Max and mean pooling of batch x height x width x channels images. Padding counts as 0 in a mean, and never wins a
// maximum.
#pragma once

#include "core/tensor.h"

typedef struct {
  bool maximum;
  int64_t size[2], stride[2], padding[2];
} Pooling;

// All tensors are contiguous. `winners` is for a maximum only: uint8, the first largest place in each window.
typedef struct PoolingKernels {
  void (*forward)(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners);
  void (*backward)(const Pooling *pooling, const Tensor *gradient, const Tensor *winners, Tensor *out);
} PoolingKernels;

Status pooling_forward(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners);
Status pooling_backward(const Pooling *pooling, const int64_t *input_size, const Tensor *gradient,
                        const Tensor *winners, Tensor *out);
