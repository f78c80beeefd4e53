#pragma once

#include "core/tensor.h"

// Converts between units as the CF conventions spell them, times since an epoch included. The result is float64.
Status units_convert(const Tensor *values, const char *from, const char *to, Tensor *out);
