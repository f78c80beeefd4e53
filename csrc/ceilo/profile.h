// Steps on one profile of backscatter, in which NaN marks a gate with no measurement.
#pragma once

#include "ceilo/day.h"

typedef struct {
  int64_t count;
  const double *centres;
  const double *edges; // count + 1
} Gates;

// Range correction makes noise grow with height squared. This gives a gate's standard deviation over its height
// squared, from the differences between gates in the top third.
INLINE float estimate_noise(const Gates *gates, const float *profile, float *scratch) {
  int64_t top = gates->count;
  while (top > 0 && profile[top - 1] != profile[top - 1]) top--;
  // Gates closer than 30 m share noise in some instruments.
  const double spacing = gates->centres[gates->count - 1] - gates->centres[gates->count - 2];
  const int64_t lag = (int64_t)MIN(MAX(30 / spacing + 0.5, 1), 16), first = top * 2 / 3, count = top - lag - first;
  for (int64_t i = 0; i < count; i++) {
    const float height = (float)gates->centres[first + i];
    scratch[i] = fabsf(profile[first + i + lag] - profile[first + i]) / (height * height);
  }
  // Each round leaves out what is far above the last mean: the edges of high cloud.
  float mean = INFINITY;
  for (int round = 0; round < 5; round++) {
    float sum = 0, kept = 0;
#pragma omp simd reduction(+ : sum, kept)
    for (int64_t i = 0; i < count; i++) {
      const float difference = scratch[i];
      sum += difference < 4 * mean ? difference : 0;
      kept += difference < 4 * mean ? 1.0F : 0.0F;
    }
    mean = kept > 0 ? sum / kept : 0;
  }
  return mean / 1.128F; // the mean absolute difference of two unit normal draws
}

INLINE float screened(float value, float noise, float height) {
  return value < 2 * noise * height * height ? 0 : value;
}

// Averages the gates over each row, weighted by overlap. A row that no measured gate touches gets NaN.
INLINE void regrid(const Gates *gates, const float *profile, const double *edges, int64_t rows, float *out) {
  int64_t first = 0;
  for (int64_t row = 0; row < rows; row++) {
    while (first < gates->count && gates->edges[first + 1] <= edges[row]) first++;
    double sum = 0, weight = 0;
    for (int64_t gate = first; gate < gates->count && gates->edges[gate] < edges[row + 1]; gate++) {
      if (profile[gate] != profile[gate]) continue;
      const double overlap = MIN(gates->edges[gate + 1], edges[row + 1]) - MAX(gates->edges[gate], edges[row]);
      sum += overlap * profile[gate];
      weight += overlap;
    }
    out[row] = weight > 0 ? (float)(sum / weight) : NAN;
  }
}

INLINE int64_t first_gate_from(const Gates *gates, double height) {
  int64_t low = 0, high = gates->count;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (gates->centres[middle] < height)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

INLINE void describe_cloud(const Gates *gates, const float *median, float *out) {
  static const double layer_tops[] = {300, 1000, 2000, 4000, 7000, 10000};
  out[CLOUD_BASE] = NAN;
  out[CLOUD_DEPTH] = 0;
  for (int64_t layer = 0, gate = 0; layer < COUNT_OF(layer_tops); layer++) {
    out[CLOUD_IN_LAYER + layer] = 0;
    for (const int64_t end = first_gate_from(gates, layer_tops[layer]); gate < end; gate++) {
      if (!(median[gate] > 6e-6F)) continue;
      if (out[CLOUD_DEPTH] == 0) out[CLOUD_BASE] = (float)gates->centres[gate];
      out[CLOUD_DEPTH] += (float)(gates->edges[gate + 1] - gates->edges[gate]);
      out[CLOUD_IN_LAYER + layer] = 1;
    }
  }
}

INLINE void describe_profile(const Gates *gates, const float *profile, float noise, float *median, float *out) {
  const int64_t last = gates->count - 1;
  median[0] = profile[0];
  median[last] = profile[last];
  for (int64_t gate = 1; gate < last; gate++) {
    const float below = profile[gate - 1], own = profile[gate], above = profile[gate + 1];
    median[gate] = MAX(MIN(below, own), MIN(MAX(below, own), above));
  }
  for (int64_t gate = 0; gate <= last; gate++)
    median[gate] = screened(median[gate], noise, (float)gates->centres[gate]);
  describe_cloud(gates, median, out);

  const int64_t wet_begin = first_gate_from(gates, 150), wet_end = first_gate_from(gates, 900);
  int64_t wet = 0;
  for (int64_t gate = wet_begin; gate < wet_end; gate++) wet += median[gate] > 2.5e-6F;
  out[PRECIPITATION] = (float)(10 * wet > 9 * (wet_end - wet_begin));

  static const double bounds[] = {100, 600, 1500, 3500};
  for (int layer = 0; layer < 3; layer++) {
    const int64_t begin = first_gate_from(gates, bounds[layer]), end = first_gate_from(gates, bounds[layer + 1]);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t gate = begin; gate < end; gate++) sum += log_float(MAX(median[gate], 1e-7F));
    out[MEAN_LOG_BETA + layer] = sum / (float)(end - begin) / 2.30258509F;
  }
}
