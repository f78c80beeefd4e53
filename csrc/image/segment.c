#include "image/segment.h"

#include "core/view.h"
#include "nn/elementwise.h"

#include <inttypes.h>

enum { MOST_PIXELS = 1 << 28, MOST_CHANNELS = 1024, LARGEST_SIGMA = 1000 };

static double unit_of(DType dtype) {
  switch (dtype) {
  case UINT8: return 1.0 / UINT8_MAX;
  case UINT16: return 1.0 / UINT16_MAX;
  default: return 1;
  }
}

static Status check_sigma(double sigma) {
  REQUIRE(sigma >= 0 && sigma <= LARGEST_SIGMA, "sigma must be from 0 to %d, not %g", LARGEST_SIGMA, sigma);
  return STATUS_OK;
}

Status segment_blur(const Tensor *image, double sigma, Tensor *out) {
  TRY(tensor_require_host(image, "blurring"));
  REQUIRE(image->rank == 3 && tensor_count(image) > 0, "cannot blur a %s image", SHAPE_OF(image));
  TRY(check_sigma(sigma));
  return tensor_device(image)->segment->blur(image, 1, sigma, out);
}

Status segment_felzenszwalb(const Tensor *image, const Segmentation *settings, Tensor *labels, int64_t *count) {
  TRY(tensor_require_host(image, "segmentation"));
  REQUIRE((image->rank == 2 || image->rank == 3) && tensor_count(image) > 0,
          "segmentation needs an image as height x width or height x width x channels, not %s", SHAPE_OF(image));
  const int64_t height = image->size[0], width = image->size[1], channels = image->rank == 3 ? image->size[2] : 1;
  REQUIRE(height * width <= MOST_PIXELS && channels <= MOST_CHANNELS,
          "segmentation takes up to 2^28 pixels of %d channels, not %s", MOST_CHANNELS, SHAPE_OF(image));
  REQUIRE(dtype_is_float(image->dtype) || image->dtype == BOOL || unit_of(image->dtype) < 1,
          "segmentation needs uint8, uint16, or floats from 0 to 1; the range of %s values is unknown",
          dtype_names[image->dtype]);
  REQUIRE(settings->scale >= 0 && isfinite(settings->scale), "scale must be 0 or more, not %g", settings->scale);
  TRY(check_sigma(settings->sigma));
  REQUIRE(settings->min_size >= 0, "min_size must be 0 or more, not %" PRId64, settings->min_size);
  TEMPORARY(layered);
  view_reshape(image, SIZES(height, width, channels), &layered);
  TRY(tensor_create(labels, tensor_device(image), INT32, SIZES(height, width)));
  return tensor_device(image)->segment->felzenszwalb(&layered, unit_of(image->dtype), settings, labels, count);
}

Status segment_extents(const Tensor *labels, int64_t count, Tensor *out) {
  TRY(tensor_require_host(labels, "measuring segments"));
  REQUIRE(labels->rank == 2 && labels->dtype == INT32 && tensor_count(labels) <= MOST_PIXELS,
          "labels are int32, height x width, not %s %s", SHAPE_OF(labels), dtype_names[labels->dtype]);
  TEMPORARY(dense);
  TRY(tensor_dense(labels, INT32, &dense));
  TRY(tensor_create(out, host_device(), INT32, SIZES(count, EXTENT_FIELDS)));
  TRY(tensor_fill(out, 0));
  const int64_t width = labels->size[1];
  for (int32_t y = 0; y < labels->size[0]; y++) {
    const int32_t *row = (const int32_t *)dense.data + y * width;
    for (int32_t left = 0, right = 0; left < width; left = right) {
      while (right < width && row[right] == row[left]) right++;
      if (row[left] < 1 || row[left] > count) continue;
      int32_t *extent = (int32_t *)out->data + (int64_t)(row[left] - 1) * EXTENT_FIELDS;
      const bool fresh = extent[EXTENT_PIXELS] == 0;
      if (fresh) extent[EXTENT_TOP] = y + 1;
      extent[EXTENT_BOTTOM] = y + 1;
      extent[EXTENT_LEFT] = fresh ? left + 1 : MIN(extent[EXTENT_LEFT], left + 1);
      extent[EXTENT_RIGHT] = MAX(extent[EXTENT_RIGHT], right);
      extent[EXTENT_PIXELS] += right - left;
    }
  }
  return STATUS_OK;
}
