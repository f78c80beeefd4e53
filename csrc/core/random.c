#include "core/random.h"

Status random_fill(Distribution distribution, const Tensor *streams, DType dtype, int rank, const int64_t *size,
                   Tensor *out) {
  REQUIRE(dtype == FLOAT32 || dtype == FLOAT64, "random draws are float32 or float64, not %s", dtype_names[dtype]);
  REQUIRE(streams->dtype == INT64 && streams->rank == 2 && streams->size[0] > 0 && streams->size[1] == 2 &&
              tensor_is_contiguous(streams),
          "random streams must be rows of key and counter");
  TRY(tensor_create(out, tensor_device(streams), dtype, rank, size));
  REQUIRE(tensor_count(out) % streams->size[0] == 0, "%s draws cannot be split among %s streams", SHAPE_OF(out),
          SHAPE_OF(streams));
  tensor_device(out)->random->fill(distribution, streams, out);
  return STATUS_OK;
}
