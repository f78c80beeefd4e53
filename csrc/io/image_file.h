// What the readers of PNG and JPEG share.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_IMAGE_PIXELS = 1 << 28 };
#define TOO_MANY_PIXELS "the image is over the limit of 268 megapixels"

// The whole image as its file stores it, and the EXIF orientation that turns it upright: 1 to 8, or 0 for none.
typedef struct {
  int64_t height, width;
  int orientation;
} StoredImage;

// The orientation in EXIF data, with or without the name that JPEG puts before them; 0 where there is no valid one.
int exif_orientation(const uint8_t *bytes, size_t count);
