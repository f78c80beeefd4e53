#include "nn/adam.h"

#include "nn/elementwise.h"

Status adam_step(const Adam *adam, const Tensor *gradient, const Tensor *weight, const Tensor *mean,
                 const Tensor *square) {
  const Tensor *all[] = {gradient, weight, mean, square};
  const Device *device = NULL;
  TRY(tensor_common_device(COUNT_OF(all), all, &device));
  REQUIRE(weight->dtype == FLOAT32 || weight->dtype == FLOAT64, "Adam needs float32 or float64 weights, not %s",
          dtype_names[weight->dtype]);
  for (int i = 1; i < COUNT_OF(all); i++) {
    REQUIRE(tensor_same_shape(all[i], gradient) && all[i]->dtype == weight->dtype && tensor_is_contiguous(all[i]),
            "Adam needs contiguous weights and state that match their %s gradient", SHAPE_OF(gradient));
    TRY(tensor_begin_write(all[i]));
  }
  TEMPORARY(dense);
  TRY(tensor_dense(gradient, weight->dtype, &dense));
  device->adam->step(adam, &dense, weight, mean, square);
  return STATUS_OK;
}
