// Convolution by cuDNN's graph API.
#pragma once

#include "core/cuda.cuh"

extern "C" {
#include "nn/conv.h"
}

extern bool cuda_has_bfloat16;

Status cudnn_start();
const char *cudnn_choices(const char *restored);

// All three tensors are contiguous, aligned to 16 bytes, and either all float32 or all bfloat16.
// `done` is false, and nothing is written, if cuDNN has no deterministic kernel for the case.
Status cudnn_conv(const Conv *conv, bool *done);
