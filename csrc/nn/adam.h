// One step of Adam (Kingma and Ba, 2015), with weight decay added to the gradient.
#pragma once

#include "core/tensor.h"

typedef struct {
  double learning_rate, beta1, beta2, epsilon, weight_decay;
  int64_t step; // from 1
} Adam;

typedef struct AdamKernels {
  // Updates all but the gradient in place. They are contiguous, and of one shape and working type.
  void (*step)(const Adam *adam, const Tensor *gradient, const Tensor *weight, const Tensor *mean,
               const Tensor *square);
} AdamKernels;

Status adam_step(const Adam *adam, const Tensor *gradient, const Tensor *weight, const Tensor *mean,
                 const Tensor *square);
