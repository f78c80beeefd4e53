#pragma once

#include "core/tensor.h"
#include "io/image_file.h"

// Gives the stored samples, with no gamma applied, as height x width x channels: grey, grey and alpha, RGB or RGBA.
// 16-bit files give uint16 and all others uint8. Palettes and transparent colours are expanded.
Status png_read_file(const char *path, Tensor *out, StoredImage *stored);

// The bytes of a PNG file, as a uint8 vector, for a uint8 or uint16 image with 1 to 4 channels.
Status png_encode(const Tensor *image, Tensor *out);
