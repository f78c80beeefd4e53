#include "image/crop.h"

#include "nn/elementwise.h"

#include <inttypes.h>

static Status check_boxes(const Tensor *images, const Tensor *boxes) {
  for (int64_t row = 0; row < boxes->size[0]; row++) {
    const double *box = (const double *)boxes->data + row * BOX_FIELDS;
    REQUIRE(box[BOX_IMAGE] >= 1 && box[BOX_IMAGE] <= (double)images->size[0] && box[BOX_IMAGE] == floor(box[BOX_IMAGE]),
            "box %" PRId64 " names image %g, which is not among 1 to %" PRId64, row + 1, box[BOX_IMAGE],
            images->size[0]);
    for (int edge = BOX_LEFT; edge < BOX_FIELDS; edge++) {
      const double size = (double)images->size[edge < BOX_TOP ? 2 : 1];
      REQUIRE(box[edge] >= -4 * size && box[edge] <= 5 * size,
              "box %" PRId64 " has an edge at %g, too far outside an image of %g pixels", row + 1, box[edge], size);
    }
  }
  return STATUS_OK;
}

Status image_crop(const Tensor *images, const Tensor *boxes, const Tensor *palette, int64_t height, int64_t width,
                  Tensor *out) {
  const Device *device = NULL;
  TRY(tensor_common_device(2, (const Tensor *[]){images, palette}, &device));
  TRY(tensor_require_host(boxes, "checking boxes"));
  if (palette) {
    REQUIRE(images->rank == 3 && images->dtype == UINT8,
            "a palette colours uint8 codes as count x height x width, not %s %s", SHAPE_OF(images),
            dtype_names[images->dtype]);
    REQUIRE(palette->rank == 2 && palette->size[0] == 256 && palette->size[1] >= 1 && palette->size[1] <= 3,
            "a palette is 256 x (1 to 3 channels), not %s", SHAPE_OF(palette));
  } else {
    REQUIRE(images->rank == 4 && images->size[3] >= 1 && images->size[3] <= 4,
            "crop needs images as count x height x width x (1 to 4 channels), not %s", SHAPE_OF(images));
  }
  REQUIRE(tensor_count(images) > 0 && MAX(images->size[1], images->size[2]) < INT32_MAX && height >= 1 && width >= 1,
          "cannot crop %s images to %" PRId64 "x%" PRId64, SHAPE_OF(images), height, width);
  REQUIRE(boxes->rank == 2 && boxes->size[1] == BOX_FIELDS,
          "boxes are rows of image, left, right, top and bottom, not %s", SHAPE_OF(boxes));
  TEMPORARY(pixels);
  TEMPORARY(edges);
  TEMPORARY(colours);
  TRY(tensor_dense(images, images->dtype == UINT8 ? UINT8 : FLOAT32, &pixels));
  TRY(tensor_dense(boxes, FLOAT64, &edges));
  TRY(check_boxes(images, &edges));
  TEMPORARY(moved_edges);
  TRY(tensor_move(&edges, device, &moved_edges));
  if (palette) TRY(tensor_dense(palette, FLOAT32, &colours));
  TRY(tensor_create(out, device, FLOAT32,
                    SIZES(boxes->size[0], height, width, palette ? palette->size[1] : images->size[3])));
  return device->crop->crop(&pixels, &moved_edges, palette ? &colours : NULL, out);
}
