// Measures of masks, which are bool, height x width. Host only.
#pragma once

#include "core/tensor.h"

// float32: how far each pixel's centre is from that of the nearest true one, exactly. Infinite where there is none.
Status mask_distance(const Tensor *mask, Tensor *out);

// int32: 0 for false pixels, and from 1 to `count` for the groups of true ones that share sides, in the order in which
// they are first met.
Status mask_components(const Tensor *mask, Tensor *labels, int64_t *count);
