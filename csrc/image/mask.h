// Measures of masks, which are bool, height x width. Host only.
#pragma once

#include "core/tensor.h"

// float32: how far each pixel's centre is from that of the nearest true one, exactly. Infinite where there is none.
Status mask_distance(const Tensor *mask, Tensor *out);

// float32: the least cost of a path from a true pixel. A step to one of the eight neighbours costs its length times the
// mean of `cost` at its ends, which is 0 or more, and infinite for a wall.
Status mask_geodesic(const Tensor *mask, const Tensor *cost, Tensor *out);

// int32: 0 for false pixels, and from 1 to `count` for the groups of true ones that share sides, in the order in which
// they are first met.
Status mask_components(const Tensor *mask, Tensor *labels, int64_t *count);
