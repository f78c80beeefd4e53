// The 3 x 3 depthwise convolution of one panel, with a padding of 1 and a stride of 1 or 2. Taps are TAPS x PANEL.
#pragma once

#include "nn/panel_product_cpu.h"

#define panel_filter FOR_ISA(panel_filter)
#define panel_filter_gradient FOR_ISA(panel_filter_gradient)

typedef struct {
  int64_t stride, width, out_width;
  const float *taps;
  Activation activation;
} PanelFilter;

// Gives `rows` of activation(filter(input) + shift), or with no shift of filter(input). The input starts one row above
// the first result's centre, and has its rows of padding but not its columns.
void panel_filter(const PanelFilter *filter, int64_t rows, const float *input, const float *shift, float *out);

// For input rows from `top` to before `bottom`, replaces the activated input by its gradient before the activation.
// That is also added to the first row of `sums`, and the taps' gradient to the others. `gradient` is the result's, at
// its row top / stride and column 0, and has a border of one pixel all round.
void panel_filter_gradient(const PanelFilter *filter, int64_t top, int64_t bottom, const float *gradient, float *input,
                           float *sums);

INLINE Floats through_activation(Activation activation, Floats value, Floats gradient) {
  return (Floats)((Integers)gradient & ~((value <= activation.low) | (value >= activation.high)));
}
