#include "ceilo/day.h"

#include "nn/elementwise.h"

static Status ascending(const char *name, const Tensor *values, int64_t fewest, bool strictly, Tensor *out) {
  REQUIRE(values->rank == 1 && values->size[0] >= fewest, "a day's %s must be a vector of %d or more, not %s", name,
          (int)fewest, SHAPE_OF(values));
  TRY(tensor_require_host(values, "gridding a day"));
  TRY(tensor_dense(values, FLOAT64, out));
  const double *value = out->data;
  for (int64_t i = 0; i < out->size[0]; i++)
    REQUIRE(fabs(value[i]) < 1e12 && (i == 0 || value[i] > value[i - 1] || (!strictly && value[i] == value[i - 1])),
            "a day's %s must be finite and ascending, but number %ld is %g", name, (long)i + 1, value[i]);
  return STATUS_OK;
}

Status day_grid(const DayInput *input, const Day *day) {
  TEMPORARY(start);
  TEMPORARY(stop);
  TEMPORARY(height);
  TEMPORARY(beta);
  TEMPORARY(picture_edges);
  TEMPORARY(screened_edges);
  TRY(ascending("start times", input->start, 0, false, &start));
  TRY(ascending("stop times", input->stop, 0, false, &stop));
  TRY(ascending("heights", input->height, 2, true, &height));
  TRY(ascending("row edges", input->picture_edges, 2, true, &picture_edges));
  TRY(ascending("row edges", input->screened_edges, 2, true, &screened_edges));
  REQUIRE(tensor_same_shape(&start, &stop) && tensor_has_shape(input->beta, SIZES(start.size[0], height.size[0])),
          "backscatter of %s does not match %s times and %s heights", SHAPE_OF(input->beta), SHAPE_OF(&start),
          SHAPE_OF(&height));
  REQUIRE(input->low >= 1e-30 && input->high > input->low && input->high <= 1e30,
          "the limits must be positive and ascending, not %g and %g", input->low, input->high);
  TRY(tensor_require_host(input->beta, "gridding a day"));
  TRY(tensor_dense(input->beta, FLOAT32, &beta));
  const Device *host = host_device();
  TRY(tensor_create(day->seconds, host, FLOAT32, SIZES(DAY_MINUTES)));
  TRY(tensor_create(day->picture, host, UINT8, SIZES(picture_edges.size[0] - 1, DAY_MINUTES)));
  TRY(tensor_create(day->screened, host, UINT8, SIZES(screened_edges.size[0] - 1, DAY_MINUTES)));
  TRY(tensor_create(day->descriptors, host, FLOAT32, SIZES(DAY_MINUTES, DESCRIPTORS)));
  return host->day->grid(&(DayInput){&start, &stop, &height, &beta, &picture_edges, &screened_edges, input->low,
                                     input->high, input->screen_picture},
                         day);
}
