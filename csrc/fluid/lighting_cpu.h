// The light inside one cloud, worked out on the box that holds it.
#pragma once

#include "fluid/lanes_cpu.h"
#include "fluid/render.h"

#define light_cloud FOR_ISA(light_cloud)

// The parts of a voxel. The last three are multiplied by the first, so that clear air has no say in an interpolation.
enum { TRANSPORT, BEAM, FLUENCE, SKY_SHARE };

// The two outermost layers of the box are clear.
typedef struct {
  int64_t corner[AXES], size[AXES], stride[AXES];
  int64_t count; // 0 if there is no cloud
} Box;

// `voxels` gets a Four for each cell of `box`, unless there is no cloud.
Status light_cloud(const Grid *grid, const float *extinction, const Light *light, Box *box, Tensor *voxels);
