#pragma once

#include "core/lanes_cpu.h"
#include "fluid/lighting.h"

#define light_cloud FOR_ISA(light_cloud)

// `voxels` gets a Four for each cell of `box`, unless there is no cloud.
Status light_cloud(const Grid *grid, const float *extinction, const Light *light, Box *box, Tensor *voxels);
