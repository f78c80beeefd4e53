// Turns an instrument's profiles into one day of minutes, in one pass over its own gates. Host only.
#pragma once

#include "core/tensor.h"

enum { DAY_MINUTES = 1440, DESCRIBED_HEIGHT = 10000 };

// What a minute's noise-screened profile shows. Cloud is backscatter over 6e-6 m-1 sr-1 after a three-gate median.
// A layer that was not measured, as above a short-range instrument's top, has NaN.
enum {
  CLOUD_IN_LAYER,                  // 0 or 1, for 0-0.3, 0.3-1, 1-2, 2-4, 4-7 and 7-10 km
  CLOUD_BASE = CLOUD_IN_LAYER + 6, // metres; NaN when clear
  CLOUD_DEPTH,                     // metres of cloudy gates
  PRECIPITATION,                   // 0 or 1: over 90% of the gates in 150-900 m exceed 2.5e-6
  MEAN_LOG_BETA,                   // log10, for 0.1-0.6, 0.6-1.5 and 1.5-3.5 km
  DESCRIPTORS = MEAN_LOG_BETA + 3,
};

typedef struct {
  const Tensor *start, *stop;   // each profile's interval, in seconds from the day's midnight; both ascend
  const Tensor *height;         // ascending gate centres, in metres above ground
  const Tensor *beta;           // profiles x gates; NaN where nothing was measured
  const Tensor *picture_edges;  // ascending heights that bound the quicklook's rows
  const Tensor *screened_edges; // the same for the noise-screened image
  double low, high;             // the backscatter of codes 1 and 255
  bool screen_picture;          // blank the quicklook's noise too
} DayInput;

// Images are uint8, rows x minutes, with the highest row first and 0 for "no measurement".
typedef struct {
  Tensor *seconds; // float32 for each minute: how much of it was measured
  Tensor *picture, *screened;
  Tensor *descriptors; // float32, minutes x DESCRIPTORS; NaN in a minute with no measurement
} Day;

typedef struct DayKernels {
  // Overwrites the day's tensors. Inputs are contiguous; beta is float32 and the others float64.
  Status (*grid)(const DayInput *input, const Day *day);
} DayKernels;

Status day_grid(const DayInput *input, const Day *day);
