#include "ceilo/profile.h"
#include "core/cpu.h"

// The profiles from `first` to before `end` overlap a minute.
typedef struct {
  int64_t first, end;
  bool whole; // one profile covers all of it
} Overlap;

static void find_overlaps(const DayInput *input, Overlap *overlaps) {
  const double *start = input->start->data, *stop = input->stop->data;
  const int64_t profiles = input->start->size[0];
  for (int64_t minute = 0, first = 0, end = 0; minute < DAY_MINUTES; minute++) {
    const double from = 60.0 * (double)minute;
    while (first < profiles && stop[first] <= from) first++;
    while (end < profiles && start[end] < from + 60) end++;
    overlaps[minute] = (Overlap){first, end, end == first + 1 && start[first] <= from && stop[first] >= from + 60};
  }
}

// Averages in linear space, where noise cancels. Gives the seconds measured, or 0 for a minute that was only grazed.
static float average_minute(const DayInput *input, int64_t minute, Overlap overlap, float *profile, float *weights) {
  const double *start = input->start->data, *stop = input->stop->data, from = 60.0 * (double)minute;
  const int64_t gates = input->height->size[0];
  double covered = 0, enough = 30;
  for (int64_t gate = 0; gate < gates; gate++) profile[gate] = weights[gate] = 0;
  for (int64_t i = overlap.first; i < overlap.end; i++) {
    const float *beta = (const float *)input->beta->data + i * gates;
    const float seconds = (float)(MIN(stop[i], from + 60) - MAX(start[i], from));
    int measured = 0;
    for (int64_t gate = 0; gate < gates; gate++) {
      const float value = beta[gate], weight = value - value == 0 ? seconds : 0;
      profile[gate] += value - value == 0 ? value * seconds : 0;
      weights[gate] += weight;
      measured |= weight > 0;
    }
    if (!measured) continue;
    covered += seconds;
    enough = MIN(enough, (stop[i] - start[i]) / 2);
  }
  if (covered < enough) covered = 0;
  for (int64_t gate = 0; gate < gates; gate++) profile[gate] = covered > 0 ? profile[gate] / weights[gate] : NAN;
  return (float)MIN(covered, 60);
}

// Rows are screened after averaging: of single gates, enough noise would pass to paint the daytime sky.
static void paint_column(const DayInput *input, const Gates *gates, const float *profile, float noise,
                         const double *edges, float *rows, const Tensor *image, int64_t minute) {
  const int64_t count = image->size[0];
  const float low = (float)input->low, steps = (float)(254 / log(input->high / input->low));
  regrid(gates, profile, edges, count, rows);
  for (int64_t row = 0; row < count; row++) {
    const float value = screened(rows[row], noise, (float)(edges[row] + edges[row + 1]) / 2);
    const float code = 1.5F + steps * log_float(MAX(value, low) / low);
    rows[row] = value != value ? 0 : MIN(code, 255);
  }
  uint8_t *column = (uint8_t *)image->data + minute;
  for (int64_t row = 0; row < count; row++) column[(count - 1 - row) * DAY_MINUTES] = (uint8_t)rows[row];
}

static void repeat_column(const Tensor *image, int64_t minute) {
  uint8_t *column = (uint8_t *)image->data + minute;
  for (int64_t at = 0; at < tensor_count(image); at += DAY_MINUTES) column[at] = column[at - 1];
}

static void grid_minutes(const DayInput *input, const Gates *gates, const Overlap *overlaps, int64_t begin, int64_t end,
                         float *profile, float *scratch, const Day *day) {
  float *seconds = day->seconds->data;
  float(*descriptors)[DESCRIPTORS] = day->descriptors->data;
  for (int64_t minute = begin; minute < end; minute++) {
    const Overlap own = overlaps[minute];
    if (minute > begin && own.whole && overlaps[minute - 1].whole && overlaps[minute - 1].first == own.first) {
      seconds[minute] = seconds[minute - 1];
      repeat_column(day->picture, minute);
      repeat_column(day->screened, minute);
      memcpy(descriptors[minute], descriptors[minute - 1], sizeof descriptors[0]);
      continue;
    }
    seconds[minute] = average_minute(input, minute, own, profile, scratch);
    const float noise = estimate_noise(gates, profile, scratch);
    paint_column(input, gates, profile, 0, input->picture_edges->data, scratch, day->picture, minute);
    paint_column(input, gates, profile, noise, input->screened_edges->data, scratch, day->screened, minute);
    describe_profile(gates, profile, noise, scratch, descriptors[minute]);
    for (int i = 0; seconds[minute] == 0 && i < DESCRIPTORS; i++) descriptors[minute][i] = NAN;
  }
}

static Status grid(const DayInput *input, const Day *day) {
  const int64_t count = input->height->size[0],
                longest = MAX(count, MAX(day->picture->size[0], day->screened->size[0]));
  const int parts = MIN(omp_get_max_threads(), 8);
  TEMPORARY(gate_edges);
  TEMPORARY(memory);
  TRY(tensor_create(&gate_edges, host_device(), FLOAT64, SIZES(count + 1)));
  TRY(tensor_create(&memory, host_device(), FLOAT32, SIZES(parts, 2, longest + 16)));
  const double *centres = input->height->data;
  double *edges = gate_edges.data;
  for (int64_t gate = 1; gate < count; gate++) edges[gate] = (centres[gate - 1] + centres[gate]) / 2;
  edges[0] = 2 * centres[0] - edges[1];
  edges[count] = 2 * centres[count - 1] - edges[count - 1];
  const Gates gates = {count, centres, edges};
  Overlap overlaps[DAY_MINUTES];
  find_overlaps(input, overlaps);
#pragma omp parallel for num_threads(parts)
  for (int part = 0; part < parts; part++) {
    float *profile = (float *)memory.data + part * memory.stride[0];
    grid_minutes(input, &gates, overlaps, DAY_MINUTES * part / parts, DAY_MINUTES * (part + 1) / parts, profile,
                 profile + memory.stride[1], day);
  }
  return STATUS_OK;
}

const DayKernels FOR_ISA(day_kernels) = {.grid = grid};
