#include "core/cuda.cuh"

extern "C" {
#include "nn/pooling.h"
}

template <typename Stored, int lanes>
static void forward_as(const Pooling *settings, const Tensor *input, Tensor *out, Tensor *winners) {
  using Real = RealOf<Stored>;
  const Pooling pooling = *settings;
  const auto *from = elements<const Pack<Stored, lanes>>(input);
  auto *to = elements<Pack<Stored, lanes>>(out);
  auto *winning = elements<Pack<uint8_t, lanes>>(winners);
  const Real *scales = elements<const Real>(pooling.scale), *shifts = elements<const Real>(pooling.shift);
  const Real share = pooling.mean ? 1 / (Real)(pooling.size[0] * pooling.size[1]) : 1;
  const int64_t height = input->size[1], width = input->size[2], packs = input->size[3] / lanes;
  const int64_t out_height = out->size[1], out_width = out->size[2];
  const int64_t group_images = scales ? input->size[0] / pooling.scale->size[0] : 1;
  for_each(tensor_count(out) / lanes, [=] __device__(int64_t index) {
    int64_t image = index;
    const int64_t pack = peel(image, packs), out_x = peel(image, out_width), out_y = peel(image, out_height);
    const Span rows = window_span(&pooling, 0, out_y, height), columns = window_span(&pooling, 1, out_x, width);
    const int64_t channel = (image / group_images * packs + pack) * lanes;
    Real totals[lanes];
    Pack<uint8_t, lanes> places;
    for (int c = 0; c < lanes; c++) {
      totals[c] = pooling.maximum ? -INFINITY : 0;
      places.lane[c] = (uint8_t)place_in_window(&pooling, rows.begin, columns.begin, out_y, out_x);
    }
    for (int64_t y = rows.begin; y < rows.end; y++) {
      for (int64_t x = columns.begin; x < columns.end; x++) {
        const Pack<Stored, lanes> values = from[((image * height + y) * width + x) * packs + pack];
        const uint8_t place = (uint8_t)place_in_window(&pooling, y, x, out_y, out_x);
        for (int c = 0; c < lanes; c++) {
          Real value = widened(values.lane[c]);
          if (scales)
            value = NORM_AFFINE(value, scales[channel + c], shifts[channel + c]),
            value = ACTIVATE(pooling.activation, value);
          if (!pooling.maximum)
            totals[c] += value;
          else if (value > totals[c] || value != value)
            totals[c] = value, places.lane[c] = place;
        }
      }
    }
    Pack<Stored, lanes> results;
    for (int c = 0; c < lanes; c++) results.lane[c] = narrowed<Stored>(totals[c] * share);
    to[index] = results;
    if (pooling.maximum) winning[index] = places;
  });
}

template <typename Stored, int lanes>
static void backward_as(const Pooling *settings, const Tensor *gradient, const Tensor *winners, Tensor *out) {
  using Real = RealOf<Stored>;
  const Pooling pooling = *settings;
  const auto *from = elements<const Pack<Stored, lanes>>(gradient);
  const auto *winning = elements<const Pack<uint8_t, lanes>>(winners);
  auto *to = elements<Pack<Stored, lanes>>(out);
  const Real share = pooling.mean ? 1 / (Real)(pooling.size[0] * pooling.size[1]) : 1;
  const int64_t height = out->size[1], width = out->size[2], packs = out->size[3] / lanes;
  const int64_t out_height = gradient->size[1], out_width = gradient->size[2];
  for_each(tensor_count(out) / lanes, [=] __device__(int64_t index) {
    int64_t image = index;
    const int64_t pack = peel(image, packs), x = peel(image, width), y = peel(image, height);
    const Span rows = reader_span(&pooling, 0, y, out_height), columns = reader_span(&pooling, 1, x, out_width);
    Real totals[lanes] = {};
    for (int64_t out_y = rows.begin; out_y < rows.end; out_y++) {
      for (int64_t out_x = columns.begin; out_x < columns.end; out_x++) {
        const int64_t at = ((image * out_height + out_y) * out_width + out_x) * packs + pack;
        const Pack<Stored, lanes> values = from[at];
        const Pack<uint8_t, lanes> places = pooling.maximum ? winning[at] : Pack<uint8_t, lanes>{};
        const int32_t place = pooling.maximum ? place_in_window(&pooling, y, x, out_y, out_x) : 0;
        for (int c = 0; c < lanes; c++) totals[c] += places.lane[c] == place ? widened(values.lane[c]) : 0;
      }
    }
    Pack<Stored, lanes> results;
    for (int c = 0; c < lanes; c++) results.lane[c] = narrowed<Stored>(totals[c] * share);
    to[index] = results;
  });
}

static void forward(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners) {
  FOR_FLOAT_PACKS(out->dtype, can_pack(out->size[3], {input}), forward_as)(pooling, input, out, winners);
}

static void backward(const Pooling *pooling, const Tensor *gradient, const Tensor *winners, Tensor *out) {
  const bool packed = can_pack(out->size[3], {gradient}) && (!winners || (uintptr_t)winners->data % 8 == 0);
  FOR_FLOAT_PACKS(out->dtype, packed, backward_as)(pooling, gradient, winners, out);
}

extern const PoolingKernels pooling_kernels_cuda = {forward, backward, nullptr};
