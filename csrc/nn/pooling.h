// Max, mean and sum pooling of batch x height x width x channels images. Padding counts as 0, but never wins a maximum.
#pragma once

#include "nn/bands.h"
#include "nn/norm.h"

typedef struct {
  bool maximum, mean; // with neither, a sum
  int64_t size[2], stride[2], padding[2];
  // With a scale, a forward maximum is of activation(input * scale + shift), which is then never stored: batch
  // norm's last pass. Both are groups x channels, as in norm.h.
  const Tensor *scale, *shift;
  Activation activation;
} Pooling;

typedef struct {
  int64_t begin, end;
} Span;

// The input positions that output position `at` reads along an axis.
INLINE Span window_span(const Pooling *pooling, int axis, int64_t at, int64_t size) {
  const int64_t start = at * pooling->stride[axis] - pooling->padding[axis];
  return (Span){MAX(start, 0), MIN(start + pooling->size[axis], size)};
}

// The output positions that read input position `at` along an axis.
INLINE Span reader_span(const Pooling *pooling, int axis, int64_t at, int64_t size) {
  const int64_t padded = at + pooling->padding[axis], before = padded - pooling->size[axis];
  return (Span){before < 0 ? 0 : before / pooling->stride[axis] + 1, MIN(padded / pooling->stride[axis] + 1, size)};
}

INLINE int32_t place_in_window(const Pooling *pooling, int64_t y, int64_t x, int64_t out_y, int64_t out_x) {
  return (int32_t)((y - out_y * pooling->stride[0] + pooling->padding[0]) * pooling->size[1] + x -
                   out_x * pooling->stride[1] + pooling->padding[1]);
}

// All tensors are contiguous. `winners` is for a maximum only: uint8, the first largest place in each window.
typedef struct PoolingKernels {
  void (*forward)(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners);
  void (*backward)(const Pooling *pooling, const Tensor *gradient, const Tensor *winners, Tensor *out);
  void (*bands)(const Bands *bands, Tensor *out); // on the host only
} PoolingKernels;

Status pooling_forward(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners);
Status pooling_backward(const Pooling *pooling, const int64_t *input_size, const Tensor *gradient,
                        const Tensor *winners, Tensor *out);
