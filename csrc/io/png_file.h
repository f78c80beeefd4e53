#pragma once

#include "core/tensor.h"
#include "io/image_file.h"

// Gives the stored samples, with no gamma applied, as height x width x channels: grey, grey and alpha, RGB or RGBA.
// 16-bit files give uint16 and all others uint8. Palettes and transparent colours are expanded.
Status png_read_file(const char *path, Tensor *out, StoredImage *stored);

// The bytes of a PNG file, as a uint8 vector, for a uint8 or uint16 image with 1 to 4 channels. With a palette,
// which is uint8 and 256 x 3, the image is one uint8 channel of places in it, from 0.
Status png_encode(const Tensor *image, const Tensor *palette, Tensor *out);
