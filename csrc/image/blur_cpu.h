#pragma once

#include "core/cpu.h"
#include "core/tensor.h"

#define gaussian_blur FOR_ISA(gaussian_blur)

// Blurs a height x width x channels image, times `unit`, with reflected borders. `out` is float64, height x channels x
// width. The sums are ordered as SciPy's are, and never fused, so that equal pixels stay exactly equal in both.
Status gaussian_blur(const Tensor *image, double unit, double sigma, Tensor *out);
