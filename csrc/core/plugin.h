#pragma once

#include "core/device.h"

// Loads the CUDA plug-in on first use. A failure names its cure, and is remembered.
Status cuda_device(const Device **device);
