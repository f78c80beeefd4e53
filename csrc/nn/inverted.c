#include "nn/inverted.h"

#include "nn/elementwise.h"

// Checks one input, and replaces it with its dense form.
static Status hold(HeldTensors *held, const Tensor **input, const char *name, int rank, const int64_t *size) {
  REQUIRE(*input && tensor_has_shape(*input, rank, size), "this pass of an inverted block needs %s of %s", name,
          shape_text(rank, size).text);
  TRY(tensor_require_host(*input, "the fused inverted block"));
  return tensor_hold_dense(held, FLOAT32, input);
}

static Status hold_inputs(HeldTensors *held, Inverted *b, const int64_t *wide, const int64_t *narrow) {
  const InvertedPass pass = b->pass;
  const int64_t panels = wide[1], hidden = panels * PANEL, channels = b->x->size[3];
  TRY(hold(held, &b->x, "x", 4, b->x->size));
  TRY(hold(held, &b->front, "front", SIZES(panels, channels + 1 + TAPS, PANEL)));
  if (pass == INVERTED_FILTER) return STATUS_OK;
  if (pass != INVERTED_FILTER_GRADIENT) TRY(hold(held, &b->shift, "shift", SIZES(1, hidden)));
  if (pass <= INVERTED_NARROW) TRY(hold(held, &b->rows, "rows", SIZES(hidden, b->filters)));
  if (pass == INVERTED_PREDICT) return hold(held, &b->bias, "bias", SIZES(b->filters));
  TRY(hold(held, &b->z, "z", 4, wide));
  TRY(hold(held, &b->scale, "scale", SIZES(1, hidden)));
  if (pass == INVERTED_NARROW) return STATUS_OK;
  TRY(hold(held, &b->mean, "mean", SIZES(1, hidden)));
  if (pass == INVERTED_NARROW_GRADIENT) {
    TRY(hold(held, &b->panels, "panels", SIZES(panels, b->filters, PANEL)));
    return hold(held, &b->gradient, "gradient", 4, narrow);
  }
  TRY(hold(held, &b->g, "g", 4, wide));
  TRY(hold(held, &b->slope, "slope", SIZES(1, hidden)));
  TRY(hold(held, &b->offset, "offset", SIZES(1, hidden)));
  return b->rows ? hold(held, &b->rows, "rows", SIZES(hidden, channels)) : STATUS_OK;
}

Status inverted_run(const Inverted *block, InvertedResults results) {
  const Tensor *x = block->x, *front = block->front;
  REQUIRE(x && x->rank == 4 && tensor_count(x) > 0 && front && front->rank == 3 && front->size[0] > 0,
          "an inverted block needs images as batch x height x width x channels, and weights in panels");
  REQUIRE((block->stride == 1 || block->stride == 2) && block->filters >= 1 && block->activation.leak == 0,
          "an inverted block needs filters, a stride of 1 or 2, and an activation with no leak");
  const int64_t height = inverted_side(block, 1), width = inverted_side(block, 2), panels = front->size[0];
  const int64_t wide[] = {x->size[0], panels, height * width, PANEL};
  const int64_t narrow[] = {x->size[0], height, width, block->filters};
  TRY(shape_check(4, narrow));
  REQUIRE(!block->residual || tensor_has_shape(x, 4, narrow), "an inverted block cannot add %s to %s", SHAPE_OF(x),
          shape_text(4, narrow).text);
  HELD(held);
  Inverted dense = *block;
  TRY(hold_inputs(&held, &dense, wide, narrow));

  const Device *host = host_device();
  switch (block->pass) {
  case INVERTED_PREDICT:
  case INVERTED_NARROW: TRY(tensor_create(results.image, host, FLOAT32, 4, narrow)); break;
  case INVERTED_NARROW_GRADIENT: TRY(tensor_create_like(results.weights, dense.panels, FLOAT32)); // fall through
  case INVERTED_FILTER:
    TRY(tensor_create(results.image, host, FLOAT32, 4, wide));
    TRY(tensor_create(results.sums, host, FLOAT64, SIZES(2, 1, panels * PANEL)));
    break;
  case INVERTED_FILTER_GRADIENT:
    if (block->rows) TRY(tensor_create_like(results.image, x, FLOAT32));
    TRY(tensor_create_like(results.weights, front, FLOAT32));
    break;
  }
  return host->inverted->run(&dense, results);
}
