// Filters the columns of one-channel images, applies ReLU and pools over bands of rows, without storing the filtered
// images. A filter has three taps down a column, with zeros beyond the image. Host only, in float32.
#pragma once

#include "core/tensor.h"

enum { BAND_TAPS = 3 };

typedef struct {
  bool peaks;             // each column's maximum in a band, or else the mean of the whole band
  int64_t rows;           // of a band. Rows that are left over at the bottom are in none
  const Tensor *images;   // batch x height x width x 1
  const Tensor *filters;  // the taps and then the bias, as 4 x count
  const Tensor *gradient; // at the result, or NULL for the result itself
} Bands;

// The result is batch x bands x (width or 1) x count. With a gradient, it is each image's share of the filters'
// gradient instead, as batch x 4 x count.
Status bands_filter(const Bands *bands, Tensor *out);
