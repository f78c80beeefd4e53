// The inverted residual block (Sandler et al., 2018) in float32 on the host: a 1 x 1 convolution widens, a 3 x 3 one
// filters each channel alone, and a 1 x 1 one narrows. The widened image lives only in the cache, a band of rows and a
// panel of channels at a time, and the gradient computes it again.
#pragma once

#include "core/tensor.h"
#include "nn/activation.h"

enum { PANEL = 16, TAPS = 9 };

// With z = filter(activation(widen(x))) and g its gradient taken back through activation(z * scale + shift):
typedef enum {
  INVERTED_PREDICT,         // narrow(activation(z + shift)) + bias, and + x with `residual`
  INVERTED_FILTER,          // z; its sums as in NORM_SUMS
  INVERTED_NARROW,          // narrow(activation(z * scale + shift))
  INVERTED_NARROW_GRADIENT, // g; its sums as in NORM_GRADIENT_SUMS; the narrowing weights' gradient, in panels
  INVERTED_FILTER_GRADIENT, // from z's gradient as in NORM_INPUT_GRADIENT: x's if there are `rows`; `front`'s
} InvertedPass;

// A matrix of hidden x n is "in panels" as hidden / PANEL x n x PANEL. z and g are batch x panels x pixels x PANEL.
// A pass ignores what it does not need.
typedef struct {
  InvertedPass pass;
  int64_t stride, filters;
  bool residual;
  Activation activation; // with no leak
  const Tensor *x;
  const Tensor *front;  // in panels: for each hidden channel its widening weights, their bias, and its taps
  const Tensor *rows;   // hidden x filters, the narrowing weights; in the filter gradient, the widening ones
  const Tensor *panels; // the narrowing weights in panels
  const Tensor *bias;
  const Tensor *scale, *shift, *mean, *slope, *offset; // 1 x hidden
  const Tensor *z, *g;
  const Tensor *gradient; // of the narrowed image
} Inverted;

typedef struct {
  Tensor *image, *sums, *weights;
} InvertedResults;

typedef struct InvertedKernels {
  // Inputs are contiguous float32. It overwrites the results that have been created.
  Status (*run)(const Inverted *block, InvertedResults results);
} InvertedKernels;

// The results that a pass does not give stay empty.
Status inverted_run(const Inverted *block, InvertedResults results);

INLINE int64_t inverted_side(const Inverted *block, int axis) {
  return ceil_div(block->x->size[axis], block->stride);
}
