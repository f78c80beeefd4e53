// Steps on profiles of backscatter, in which NaN marks a gate with no measurement.
#pragma once

#include "ceilo/day.h"

typedef struct {
  int64_t count;
  const double *centres;
  const double *edges;          // count + 1
  const float *inverse_squares; // of the centres
} Gates;

// Most steps go up a profile gate by gate, so they vectorise across profiles instead.
enum { SIDE_BY_SIDE = 16 };
typedef float Lanes[SIDE_BY_SIDE];

#define FOR_EACH_LANE _Pragma("omp simd") for (int lane = 0; lane < SIDE_BY_SIDE; lane++)

// A sum of `condition ? value : 0` would become a branch, which does not vectorise.
INLINE float only_if(bool condition, float value) {
  return float_of_bits(bits_of_float(value) & -(uint32_t)condition);
}

// Range correction makes noise grow with height squared. This gives a gate's standard deviation over its height
// squared, from the differences between gates in the top third. The scratch needs SIDE_BY_SIDE floats to spare.
INLINE float estimate_noise(const Gates *gates, const float *profile, float *scratch) {
  int64_t top = gates->count;
  while (top > 0 && profile[top - 1] != profile[top - 1]) top--;
  // Gates closer than 30 m share noise in some instruments.
  const double spacing = gates->centres[gates->count - 1] - gates->centres[gates->count - 2];
  const int64_t lag = (int64_t)MIN(MAX(30 / spacing + 0.5, 1), 16), first = top * 2 / 3, count = top - lag - first;
  for (int64_t i = 0; i < count; i++)
    scratch[i] = fabsf(profile[first + i + lag] - profile[first + i]) * gates->inverse_squares[first + i];
  for (int i = 0; i < SIDE_BY_SIDE; i++) scratch[MAX(count, 0) + i] = NAN;
  // Each round leaves out what is far above the last mean: the edges of high cloud.
  float mean = INFINITY;
  for (int round = 0; round < 5; round++) {
    Lanes sums = {0}, counts = {0};
    for (int64_t i = 0; i < count; i += SIDE_BY_SIDE) {
      FOR_EACH_LANE {
        const float difference = scratch[i + lane];
        sums[lane] += only_if(difference < 4 * mean, difference);
        counts[lane] += only_if(difference < 4 * mean, 1);
      }
    }
    float sum = 0, kept = 0;
    for (int lane = 0; lane < SIDE_BY_SIDE; lane++) sum += sums[lane], kept += counts[lane];
    const float last = mean;
    mean = kept > 0 ? sum / kept : 0;
    if (mean == last) break;
  }
  return mean / 1.128F; // the mean absolute difference of two unit normal draws
}

// Twice the noise keeps faint layers, and lets some speckle through. Where that would be as strong as cloud, as in a
// CL31's daylight, the bar rises to 3.5 times.
INLINE float screened(float value, float noise, float height) {
  const float spread = noise * height * height, strictness = MIN(MAX(spread * 1e6F - 1, 0), 1);
  return value < (2 + 1.5F * strictness) * spread ? 0 : value;
}

// Averages the gates over a row, weighted by overlap. Where no measured gate touches it, it gets NaN. `first` is a gate
// at or below the row's first, and is moved up to it.
INLINE void average_row(const Gates *gates, const Lanes *profiles, double low, double high, int64_t *first, Lanes out) {
  Lanes sum = {0}, weight = {0};
  while (*first < gates->count && gates->edges[*first + 1] <= low) ++*first;
  for (int64_t gate = *first; gate < gates->count && gates->edges[gate] < high; gate++) {
    const float overlap = (float)(MIN(gates->edges[gate + 1], high) - MAX(gates->edges[gate], low));
    FOR_EACH_LANE {
      const float value = profiles[gate][lane];
      sum[lane] += only_if(value == value, overlap * value);
      weight[lane] += only_if(value == value, overlap);
    }
  }
  FOR_EACH_LANE out[lane] = sum[lane] / weight[lane];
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

// The nearest gates see the outgoing pulse, which in a CL61 is as strong as fog. They take the next gate's value.
INLINE void cover_blind_gates(const Gates *gates, float *profile) {
  const int64_t seeing = first_gate_from(gates, 12);
  for (int64_t gate = 0; gate < seeing && seeing < gates->count; gate++) profile[gate] = profile[seeing];
}

INLINE void screened_medians(const Gates *gates, const Lanes *profiles, const Lanes noise, int64_t end, Lanes *out) {
  for (int64_t gate = 0; gate < end; gate++) {
    const float *lower = profiles[MAX(gate - 1, 0)], *upper = profiles[MIN(gate + 1, gates->count - 1)];
    const float height = (float)gates->centres[gate];
    FOR_EACH_LANE {
      const float own = profiles[gate][lane], below = lower[lane], above = upper[lane];
      const float median = MAX(MIN(below, own), MIN(MAX(below, own), above));
      out[gate][lane] = screened(below + own + above == below + own + above ? median : own, noise[lane], height);
    }
  }
}

// A layer without cloud is called clear only if most of it was measured.
INLINE void describe_cloud(const Gates *gates, const Lanes *medians, Lanes *out) {
  static const double bounds[] = {0, 300, 1000, 2000, 4000, 7000, DESCRIBED_HEIGHT};
  Lanes base = {0}, total = {0};
  for (int64_t layer = 0, gate = 0; layer + 1 < COUNT_OF(bounds); layer++) {
    Lanes cloudy = {0}, measured = {0};
    for (const int64_t end = first_gate_from(gates, bounds[layer + 1]); gate < end; gate++) {
      const float height = (float)gates->centres[gate], depth = (float)(gates->edges[gate + 1] - gates->edges[gate]);
      FOR_EACH_LANE {
        const float value = medians[gate][lane];
        base[lane] += only_if((value > 6e-6F) & (cloudy[lane] + total[lane] == 0), height);
        cloudy[lane] += only_if(value > 6e-6F, depth);
        measured[lane] += only_if(value == value, depth);
      }
    }
    const float half = (float)(bounds[layer + 1] - bounds[layer]) / 2;
    FOR_EACH_LANE {
      out[CLOUD_IN_LAYER + layer][lane] = cloudy[lane] > 0 ? 1 : measured[lane] > half ? 0 : NAN;
      total[lane] += cloudy[lane];
    }
  }
  FOR_EACH_LANE out[CLOUD_BASE][lane] = total[lane] > 0 ? base[lane] : NAN;
  FOR_EACH_LANE out[CLOUD_DEPTH][lane] = total[lane];
}

INLINE void describe_precipitation(const Gates *gates, const Lanes *medians, Lanes out) {
  const int64_t begin = first_gate_from(gates, 150), end = first_gate_from(gates, 900);
  Lanes wet = {0};
  for (int64_t gate = begin; gate < end; gate++) FOR_EACH_LANE wet[lane] += only_if(medians[gate][lane] > 2.5e-6F, 1);
  FOR_EACH_LANE out[lane] = 10 * wet[lane] > 9 * (float)(end - begin) ? 1 : 0;
}

INLINE void describe_aerosol(const Gates *gates, const Lanes *medians, Lanes *out) {
  static const double bounds[] = {100, 600, 1500, 3500};
  for (int layer = 0; layer + 1 < COUNT_OF(bounds); layer++) {
    const int64_t end = first_gate_from(gates, bounds[layer + 1]);
    Lanes sum = {0}, count = {0};
    for (int64_t gate = first_gate_from(gates, bounds[layer]); gate < end; gate++) {
      FOR_EACH_LANE {
        const float value = medians[gate][lane], level = log_float(MAX(value, 1e-7F));
        sum[lane] += only_if(value == value, level);
        count[lane] += only_if(value == value, 1);
      }
    }
    FOR_EACH_LANE out[layer][lane] = sum[lane] / count[lane] / 2.30258509F;
  }
}

INLINE void describe_profiles(const Gates *gates, const Lanes *profiles, const Lanes noise, Lanes *medians,
                              Lanes *out) {
  screened_medians(gates, profiles, noise, first_gate_from(gates, DESCRIBED_HEIGHT), medians);
  describe_cloud(gates, medians, out);
  describe_precipitation(gates, medians, out[PRECIPITATION]);
  describe_aerosol(gates, medians, out + MEAN_LOG_BETA);
}
