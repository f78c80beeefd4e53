// Convolution with one filter for each channel. cuDNN would compile its plans for these at run time, and can want far
// more workspace than the images take. A thread has 16 bytes of a pixel's channels where the layout allows.
#include "nn/conv_cuda.cuh"

extern "C" {
#include "nn/reduce.h"
}

enum { PIXELS_A_THREAD = 128 };

struct Windows {
  ConvSettings settings;
  int64_t tall, wide, packs;
  int64_t side[2], out_side[2];

  // The input pixel, counted over the batch, that a tap of an output pixel reads; -1 in the padding.
  __device__ int64_t source(int64_t pixel, int64_t i, int64_t j) const {
    const int64_t x = peel(pixel, out_side[1]) * settings.stride[1] - settings.padding[1] + j * settings.dilation[1];
    const int64_t y = peel(pixel, out_side[0]) * settings.stride[0] - settings.padding[0] + i * settings.dilation[0];
    return y < 0 || y >= side[0] || x < 0 || x >= side[1] ? -1 : (pixel * side[0] + y) * side[1] + x;
  }

  // The output pixel whose tap reads an input pixel; -1 if there is none.
  __device__ int64_t reader(int64_t pixel, int64_t i, int64_t j) const {
    int64_t x = peel(pixel, side[1]) + settings.padding[1] - j * settings.dilation[1];
    int64_t y = peel(pixel, side[0]) + settings.padding[0] - i * settings.dilation[0];
    if (y < 0 || x < 0 || peel(y, settings.stride[0]) || peel(x, settings.stride[1])) return -1;
    return y >= out_side[0] || x >= out_side[1] ? -1 : (pixel * out_side[0] + y) * out_side[1] + x;
  }
};

template <typename Stored, int lanes> static Status convolve(const Conv *conv, Windows windows) {
  using Real = RealOf<Stored>;
  const bool forward = conv->pass == CONV_FORWARD;
  const int64_t taps = windows.tall * windows.wide, channels = windows.packs * lanes;
  // With channels last in the weights too, neighbouring threads read neighbouring ones.
  TEMPORARY(by_tap);
  TRY(create(&by_tap, conv->weight->dtype, {taps, channels}));
  const Real *given = elements<const Real>(conv->weight);
  Real *weights = elements<Real>(&by_tap);
  for_each(taps * channels,
           [=] __device__(int64_t index) { weights[index] = given[index % channels * taps + index / channels]; });

  const auto *from = elements<const Pack<Stored, lanes>>(forward ? conv->input : conv->output);
  auto *to = elements<Pack<Stored, lanes>>(conv_result(conv));
  for_each(tensor_count(conv_result(conv)) / lanes, [=] __device__(int64_t index) {
    int64_t pixel = index;
    const int64_t pack = peel(pixel, windows.packs);
    Real sums[lanes] = {};
    for (int64_t i = 0; i < windows.tall; i++) {
      for (int64_t j = 0; j < windows.wide; j++) {
        const int64_t other = forward ? windows.source(pixel, i, j) : windows.reader(pixel, i, j);
        if (other < 0) continue;
        const Pack<Stored, lanes> values = from[other * windows.packs + pack];
        const Real *tap = weights + (i * windows.wide + j) * channels + pack * lanes;
        for (int c = 0; c < lanes; c++) sums[c] += widened(values.lane[c]) * tap[c];
      }
    }
    Pack<Stored, lanes> results;
    for (int c = 0; c < lanes; c++) results.lane[c] = narrowed<Stored>(sums[c]);
    to[index] = results;
  });
  return STATUS_OK;
}

// Each thread sums one tap over a piece of the pixels. The pieces are then added in a fixed order.
template <typename Stored, int lanes> static Status learn(const Conv *conv, Windows windows) {
  using Real = RealOf<Stored>;
  const int64_t taps = windows.tall * windows.wide, channels = windows.packs * lanes;
  const int64_t pixels = tensor_count(conv->output) / channels, pieces = ceil_div(pixels, PIXELS_A_THREAD);
  TEMPORARY(partial);
  TRY(create(&partial, conv->weight->dtype, {pieces, channels * taps}));
  const auto *input = elements<const Pack<Stored, lanes>>(conv->input);
  const auto *gradient = elements<const Pack<Stored, lanes>>(conv->output);
  Real *out = elements<Real>(&partial);
  for_each(pieces * taps * windows.packs, [=] __device__(int64_t piece) {
    const int64_t pack = peel(piece, windows.packs), j = peel(piece, windows.wide), i = peel(piece, windows.tall);
    Real sums[lanes] = {};
    for (int64_t pixel = piece * PIXELS_A_THREAD; pixel < MIN((piece + 1) * PIXELS_A_THREAD, pixels); pixel++) {
      const int64_t source = windows.source(pixel, i, j);
      if (source < 0) continue;
      const Pack<Stored, lanes> x = input[source * windows.packs + pack], g = gradient[pixel * windows.packs + pack];
      for (int c = 0; c < lanes; c++) sums[c] += widened(x.lane[c]) * widened(g.lane[c]);
    }
    for (int c = 0; c < lanes; c++) out[(piece * channels + pack * lanes + c) * taps + i * windows.wide + j] = sums[c];
  });
  return cuda.reduce->reduce(REDUCE_SUM, &partial, tensor_fold(&partial, 0, 0), conv->weight);
}

template <typename Stored, int lanes> static Status run_as(const Conv *conv) {
  const int64_t *x = conv->input->size, *w = conv->weight->size, *y = conv->output->size;
  const Windows windows = {conv->settings, w[1], w[2], x[3] / lanes, {x[1], x[2]}, {y[1], y[2]}};
  return conv->pass == CONV_WEIGHT_GRADIENT ? learn<Stored, lanes>(conv, windows)
                                            : convolve<Stored, lanes>(conv, windows);
}

Status depthwise_conv(const Conv *conv) {
  return FOR_FLOAT_PACKS(conv->input->dtype, can_pack(conv->input->size[3], {conv->input, conv->output}), run_as)(conv);
}
