// The light inside every scene's cloud at once.
#pragma once

#include "fluid/grid_cuda.cuh"

extern "C" {
#include "fluid/lighting.h"
}

struct alignas(16) Voxel {
  float part[VOXEL_PARTS];
};

// `boxes` gets a Box for each scene, and `voxels` is scenes x the largest box's cells x a Voxel's bytes.
Status light_clouds(const Grid &grid, const float *extinction, const Light &light, Tensor *boxes, Tensor *voxels);
