#pragma once

#include "core/cpu.h"
#include "nn/bands.h"

#define bands_run FOR_ISA(bands_run)

// Overwrites `out`. All tensors are contiguous.
void bands_run(const Bands *bands, Tensor *out);
