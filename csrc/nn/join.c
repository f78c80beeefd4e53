#include "nn/join.h"

#include "core/view.h"
#include "nn/elementwise.h"

Status tensor_join(int count, const Tensor *const *parts, int axis, Tensor *out) {
  const Device *device = tensor_device(parts[0]);
  Tensor model = *parts[0];
  int64_t total = 0;
  for (int i = 0; i < count; i++) {
    REQUIRE(tensor_device(parts[i]) == device, "cannot join tensors on both %s and %s; move them with :to()",
            device->name, tensor_device(parts[i])->name);
    total += model.size[axis] = parts[i]->size[axis];
    REQUIRE(tensor_same_shape(parts[i], &model), "cannot join %s to %s along dimension %d", SHAPE_OF(parts[i]),
            SHAPE_OF(parts[0]), axis + 1);
    model.dtype = dtype_promote(model.dtype, parts[i]->dtype);
  }
  model.size[axis] = total;
  TRY(tensor_create_like(out, &model, model.dtype));
  for (int64_t i = 0, first = 0; i < count; first += parts[i++]->size[axis]) {
    TEMPORARY(place);
    TRY(view_slice(out, axis, first, parts[i]->size[axis], 1, &place));
    device->elementwise->copy(parts[i], &place);
  }
  return STATUS_OK;
}
