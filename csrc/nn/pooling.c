#include "nn/pooling.h"

#include "nn/elementwise.h"

#include <inttypes.h>

static Status output_shape(const Pooling *pooling, const int64_t *input, int64_t *size) {
  TRY(shape_check(4, input));
  TRY(shape_check(2, pooling->size));
  memcpy(size, input, 4 * sizeof *size);
  for (int axis = 0; axis < 2; axis++) {
    const int64_t window = pooling->size[axis], stride = pooling->stride[axis], padding = pooling->padding[axis];
    REQUIRE(window >= 1 && stride >= 1 && padding >= 0 && padding <= window / 2,
            "pooling needs a size and stride from 1, and padding up to half the size, not %" PRId64 ", %" PRId64
            " and %" PRId64,
            window, stride, padding);
    REQUIRE(input[axis + 1] > 0 && input[axis + 1] + 2 * padding >= window,
            "a pooling window of %s is larger than the padded %s input", shape_text(2, pooling->size).text,
            shape_text(4, input).text);
    size[axis + 1] = (input[axis + 1] + 2 * padding - window) / stride + 1;
  }
  REQUIRE(!pooling->maximum || shape_count(2, pooling->size) <= 256,
          "a max pooling window has at most 256 pixels, not %s; use :max(dims)", shape_text(2, pooling->size).text);
  return STATUS_OK;
}

static Status check_affine(const Pooling *pooling, const Tensor *input) {
  const Tensor *scale = pooling->scale, *shift = pooling->shift;
  REQUIRE(pooling->maximum && shift && tensor_same_shape(scale, shift) && scale->rank == 2 && scale->size[0] > 0 &&
              input->size[0] % scale->size[0] == 0 && scale->size[1] == input->size[3],
          "max pooling of %s cannot apply a %s batch norm", SHAPE_OF(input), SHAPE_OF(scale));
  const Device *device = NULL;
  return tensor_common_device(3, (const Tensor *[]){input, scale, shift}, &device);
}

Status pooling_forward(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners) {
  REQUIRE(input->rank == 4 && dtype_is_float(input->dtype),
          "pooling needs float images as batch x height x width x channels, not %s %s", SHAPE_OF(input),
          dtype_names[input->dtype]);
  int64_t size[4];
  TEMPORARY(dense);
  TRY(output_shape(pooling, input->size, size));
  TRY(tensor_dense(input, input->dtype, &dense));
  TRY(tensor_create(out, tensor_device(input), input->dtype, 4, size));
  if (pooling->maximum) TRY(tensor_create_like(winners, out, UINT8));
  TEMPORARY(scale);
  TEMPORARY(shift);
  Pooling fused = *pooling;
  if (pooling->scale) {
    TRY(check_affine(pooling, input));
    TRY(tensor_dense(pooling->scale, dtype_working(input->dtype), &scale));
    TRY(tensor_dense(pooling->shift, dtype_working(input->dtype), &shift));
    fused.scale = &scale;
    fused.shift = &shift;
  }
  tensor_device(input)->pooling->forward(&fused, &dense, out, winners);
  return STATUS_OK;
}

Status pooling_backward(const Pooling *pooling, const int64_t *input_size, const Tensor *gradient,
                        const Tensor *winners, Tensor *out) {
  int64_t size[4];
  TRY(output_shape(pooling, input_size, size));
  REQUIRE(tensor_has_shape(gradient, 4, size) && dtype_is_float(gradient->dtype),
          "the gradient of this pooling must be %s floats", shape_text(4, size).text);
  REQUIRE(!pooling->maximum || (winners && winners->dtype == UINT8 && tensor_has_shape(winners, 4, size) &&
                                tensor_is_contiguous(winners)),
          "the gradient of max pooling needs the winners of its forward pass");
  const Device *device = NULL;
  TRY(tensor_common_device(2, (const Tensor *[]){gradient, winners}, &device));
  TEMPORARY(dense);
  TRY(tensor_dense(gradient, gradient->dtype, &dense));
  TRY(tensor_create(out, tensor_device(gradient), gradient->dtype, 4, input_size));
  tensor_device(gradient)->pooling->backward(pooling, &dense, winners, out);
  return STATUS_OK;
}
