#include "nn/norm.h"

#include "nn/elementwise.h"

#include <inttypes.h>

// Checks one input against x, and replaces it with its dense form.
static Status hold(HeldTensors *held, const Norm *norm, const Tensor **input, bool per_channel, bool needed) {
  REQUIRE(*input || !needed, "a batch norm pass lacks one of its inputs");
  if (!*input) return STATUS_OK;
  const Tensor *x = norm->x;
  const Device *device = NULL;
  TRY(tensor_common_device(2, (const Tensor *[]){x, *input}, &device));
  const int64_t channels = x->size[x->rank - 1];
  if (per_channel)
    REQUIRE(tensor_has_shape(*input, SIZES(norm->groups, channels)),
            "batch norm has %s values for the %" PRId64 " channels of a %s input", SHAPE_OF(*input), channels,
            SHAPE_OF(x));
  else
    REQUIRE(tensor_same_shape(*input, x), "batch norm cannot combine %s with %s", SHAPE_OF(x), SHAPE_OF(*input));
  return tensor_hold_dense(held, per_channel ? dtype_working(x->dtype) : x->dtype, input);
}

Status norm_run(const Norm *norm, Tensor *out, Tensor *passed) {
  const Tensor *x = norm->x;
  REQUIRE(x->rank >= 2 && dtype_is_float(x->dtype) && tensor_count(x) > 0,
          "batch norm needs floats as batch x ... x channels, not %s %s", SHAPE_OF(x), dtype_names[x->dtype]);
  REQUIRE(norm->groups >= 1 && x->size[0] % norm->groups == 0,
          "batch norm cannot split a batch of %" PRId64 " into %" PRId64 " groups", x->size[0], norm->groups);
  const NormPass pass = norm->pass;
  HELD(held);
  Norm dense = *norm;
  TRY(hold(&held, norm, &dense.x, false, true));
  TRY(hold(&held, norm, &dense.residual, false, false));
  TRY(hold(&held, norm, &dense.y, false, false));
  TRY(hold(&held, norm, &dense.gradient, false, pass >= NORM_GRADIENT_SUMS));
  TRY(hold(&held, norm, &dense.scale, true, pass >= NORM_APPLY));
  TRY(hold(&held, norm, &dense.shift, true, pass >= NORM_APPLY));
  TRY(hold(&held, norm, &dense.mean, true, pass >= NORM_GRADIENT_SUMS));
  TRY(hold(&held, norm, &dense.slope, true, pass == NORM_INPUT_GRADIENT));
  TRY(hold(&held, norm, &dense.offset, true, pass == NORM_INPUT_GRADIENT));

  if (pass == NORM_SUMS || pass == NORM_GRADIENT_SUMS)
    TRY(tensor_create(out, tensor_device(x), FLOAT64, SIZES(2, norm->groups, x->size[x->rank - 1])));
  else
    TRY(tensor_create_like(out, x, x->dtype));
  const bool passing = pass == NORM_INPUT_GRADIENT && norm->y;
  if (passing) TRY(tensor_create_like(passed, x, x->dtype));
  return tensor_device(x)->norm->run(&dense, out, passing ? passed : NULL);
}
