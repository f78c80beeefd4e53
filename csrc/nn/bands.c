#include "nn/bands.h"

#include "nn/elementwise.h"
#include "nn/pooling.h"

#include <inttypes.h>

Status bands_filter(const Bands *bands, Tensor *out) {
  Bands dense = *bands;
  const Tensor *images = bands->images, *filters = bands->filters;
  const Device *device = NULL;
  TRY(tensor_common_device(3, (const Tensor *[]){images, filters, bands->gradient}, &device));
  TRY(tensor_require_host(images, "filtering bands"));
  REQUIRE(images->rank == 4 && images->size[2] > 0 && images->size[3] == 1 && filters->rank == 2 &&
              filters->size[0] == BAND_TAPS + 1,
          "cannot filter the bands of %s images with %s filters", SHAPE_OF(images), SHAPE_OF(filters));
  REQUIRE(bands->rows >= 1 && bands->rows <= images->size[1], "%s images have no band of %" PRId64 " rows",
          SHAPE_OF(images), bands->rows);
  const int64_t size[] = {images->size[0], images->size[1] / bands->rows, bands->peaks ? images->size[2] : 1,
                          filters->size[1]};
  HELD(held);
  TRY(tensor_hold_dense(&held, FLOAT32, &dense.images));
  TRY(tensor_hold_dense(&held, FLOAT32, &dense.filters));
  if (bands->gradient) {
    REQUIRE(tensor_has_shape(bands->gradient, 4, size), "the gradient of these bands must be %s",
            shape_text(4, size).text);
    TRY(tensor_hold_dense(&held, FLOAT32, &dense.gradient));
    TRY(tensor_create(out, device, FLOAT32, SIZES(size[0], BAND_TAPS + 1, size[3])));
  } else {
    TRY(tensor_create(out, device, FLOAT32, 4, size));
  }
  device->pooling->bands(&dense, out);
  return STATUS_OK;
}
