#include "nn/contrastive.h"

#include "core/view.h"
#include "nn/elementwise.h"

static Status place_view(const Tensor *view, int half, bool by_cluster, const Tensor *vectors) {
  const int64_t count = vectors->size[0] / 2;
  TEMPORARY(turned);
  TEMPORARY(target);
  TRY(view_permute(view, 2, (int[]){by_cluster, !by_cluster}, &turned));
  TRY(view_slice(vectors, 0, half * count, count, 1, &target));
  return tensor_assign(&target, &turned);
}

Status contrastive_loss(const Tensor *a, const Tensor *b, double temperature, bool by_cluster, Tensor *loss,
                        Tensor *gradient) {
  const Device *device = NULL;
  TRY(tensor_common_device(2, (const Tensor *[]){a, b}, &device));
  REQUIRE(a->rank == 2 && tensor_same_shape(a, b) && tensor_count(a) > 0,
          "a contrastive loss needs two matrices of one shape, with a row for each sample, not %s and %s", SHAPE_OF(a),
          SHAPE_OF(b));
  REQUIRE(dtype_is_float(a->dtype) && dtype_is_float(b->dtype), "a contrastive loss needs floats, not %s and %s",
          dtype_names[a->dtype], dtype_names[b->dtype]);
  REQUIRE(temperature >= 1e-6 && temperature <= 1e6, "the temperature must be from 1e-6 to 1e6, not %g", temperature);
  const DType dtype = dtype_working(dtype_promote(a->dtype, b->dtype));
  TEMPORARY(vectors);
  TRY(tensor_create(&vectors, device, dtype, SIZES(2 * a->size[by_cluster], a->size[!by_cluster])));
  TRY(place_view(a, 0, by_cluster, &vectors));
  TRY(place_view(b, 1, by_cluster, &vectors));
  TRY(tensor_create(loss, device, dtype, 0, NULL));
  if (gradient) TRY(tensor_create_like(gradient, &vectors, dtype));
  return device->contrastive->run(&vectors, temperature, by_cluster, loss, gradient);
}
