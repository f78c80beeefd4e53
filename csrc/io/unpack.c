#include "io/unpack.h"

enum { BATCH = 2048 };

// A batch stays in the nearest cache for the rare further passes, which leaves the usual one short.
#define DEFINE_UNPACK(name, Real, magnitude)                                                  \
  static void name(Real *values, int64_t count, const Packing *packing) {                     \
    const Real scale = (Real)packing->scale, offset = (Real)packing->offset;                  \
    const Real largest = (Real)packing->largest, filler = (Real)packing->filler;              \
    for (int other = 1; other < packing->missing_count; other++) {                            \
      const Real missing = (Real)packing->missing[other];                                     \
      for (int64_t i = 0; i < count; i++) values[i] = values[i] == missing ? NAN : values[i]; \
    }                                                                                         \
    const Real missing = packing->missing_count > 0 ? (Real)packing->missing[0] : NAN;        \
    for (int64_t i = 0; i < count; i++) {                                                     \
      const Real value = values[i] * scale + offset;                                          \
      values[i] = ((values[i] != missing) & (magnitude(value) <= largest)) ? value : filler;  \
    }                                                                                         \
  }

DEFINE_UNPACK(unpack_floats, float, fabsf)
DEFINE_UNPACK(unpack_doubles, double, fabs)

Status unpack_values(const Tensor *values, const Packing *packing) {
  TRY(tensor_require_host(values, "unpacking"));
  REQUIRE(tensor_is_contiguous(values) && (values->dtype == FLOAT32 || values->dtype == FLOAT64),
          "only contiguous float32 or float64 values can be unpacked");
  TRY(tensor_begin_write(values));
  for (int64_t done = 0, count = tensor_count(values); done < count; done += BATCH) {
    if (values->dtype == FLOAT32)
      unpack_floats((float *)values->data + done, MIN(BATCH, count - done), packing);
    else
      unpack_doubles((double *)values->data + done, MIN(BATCH, count - done), packing);
  }
  return STATUS_OK;
}
