// Matrix products in which one side is a panel: PANEL channels of some pixels, small enough to stay in the cache.
// A library's product would spend as long on packing operands of this size as on multiplying them.
#pragma once

#include "core/ahead_cpu.h"
#include "core/lanes_cpu.h"
#include "nn/inverted.h"

#define panel_widen FOR_ISA(panel_widen)
#define panel_narrow FOR_ISA(panel_narrow)
#define panel_learn FOR_ISA(panel_learn)

enum { PANEL_VECTORS = PANEL / LANES };

// NaN passes through.
INLINE Floats activated(Activation activation, Floats value) {
  return least(splat(activation.high), most(splat(activation.low), value));
}

// The two places that `panel_widen` fetches as it works.
#define AHEAD(...) ((const Ahead[2]){__VA_ARGS__})

INLINE Ahead panel_ahead(const float *start, int64_t pixels) {
  return (Ahead){.start = (const char *)start, .bytes = pixels * PANEL * (int64_t)sizeof(float), .runs = pixels > 0};
}

// panel = activation(image weights + bias), with weights of channels x PANEL. With no bias there is no activation.
void panel_widen(int64_t pixels, int64_t channels, const float *image, const float *weights, const float *bias,
                 const Activation *activation, float *panel, const Ahead *ahead);

// Consecutive panels, `pitch` floats apart. Several at once spare loading and storing the sums between them.
typedef struct {
  const float *first;
  int64_t count, pitch;
} Panels;

// image += panels weights, with weights of count * PANEL x channels.
void panel_narrow(int64_t pixels, int64_t channels, Panels panels, const float *weights, float *image);

// weights += transposed image times panel, with weights of channels x PANEL.
void panel_learn(int64_t pixels, int64_t channels, const float *image, const float *panel, float *weights);
