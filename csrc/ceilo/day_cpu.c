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

// Minutes that were measured, and that differ from the minute before.
typedef struct {
  int count;
  int64_t minutes[SIDE_BY_SIDE];
  Lanes noise;
  Lanes *profiles, *medians;
} Batch;

// Rows are screened after averaging: of single gates, enough noise would pass to paint the daytime sky.
static void paint_columns(const DayInput *input, const Gates *gates, const Batch *batch, const Lanes noise,
                          const double *edges, const Tensor *image) {
  const float low = (float)input->low, steps = (float)(254 / log(input->high / input->low));
  for (int64_t row = 0, first = 0, rows = image->size[0]; row < rows; row++) {
    Lanes values;
    int32_t codes[SIDE_BY_SIDE];
    average_row(gates, batch->profiles, edges[row], edges[row + 1], &first, values);
    const float height = (float)(edges[row] + edges[row + 1]) / 2;
    FOR_EACH_LANE {
      const float value = screened(values[lane], noise[lane], height);
      const float code = 1.5F + steps * log_float(MAX(value, low) / low);
      codes[lane] = value != value ? 0 : (int32_t)MIN(code, 255);
    }
    uint8_t *pixels = (uint8_t *)image->data + (rows - 1 - row) * DAY_MINUTES;
    for (int lane = 0; lane < batch->count; lane++) pixels[batch->minutes[lane]] = (uint8_t)codes[lane];
  }
}

static void finish_batch(const DayInput *input, const Gates *gates, Batch *batch, const Day *day) {
  Lanes described[DESCRIPTORS];
  float(*descriptors)[DESCRIPTORS] = day->descriptors->data;
  paint_columns(input, gates, batch, input->screen_picture ? batch->noise : (Lanes){0}, input->picture_edges->data,
                day->picture);
  paint_columns(input, gates, batch, batch->noise, input->screened_edges->data, day->screened);
  describe_profiles(gates, batch->profiles, batch->noise, batch->medians, described);
  for (int lane = 0; lane < batch->count; lane++)
    for (int i = 0; i < DESCRIPTORS; i++) descriptors[batch->minutes[lane]][i] = described[i][lane];
  batch->count = 0;
}

static bool repeats_last_minute(const Overlap *overlaps, int64_t minute) {
  return minute > 0 && overlaps[minute].whole && overlaps[minute - 1].whole &&
         overlaps[minute - 1].first == overlaps[minute].first;
}

enum { FLOATS_A_GATE = 2 * SIDE_BY_SIDE + 2 };

static void grid_minutes(const DayInput *input, const Gates *gates, const Overlap *overlaps, int64_t begin, int64_t end,
                         float *memory, const Day *day) {
  Batch batch = {.profiles = memset(memory, 0, gates->count * sizeof(Lanes)),
                 .medians = (Lanes *)memory + gates->count};
  float *seconds = day->seconds->data, *profile = batch.medians[gates->count], *scratch = profile + gates->count;
  for (int64_t minute = begin; minute < end; minute++) {
    if (overlaps[minute].first >= overlaps[minute].end || repeats_last_minute(overlaps, minute)) continue;
    seconds[minute] = average_minute(input, minute, overlaps[minute], profile, scratch);
    if (seconds[minute] == 0) continue;
    cover_blind_gates(gates, profile);
    for (int64_t gate = 0; gate < gates->count; gate++) batch.profiles[gate][batch.count] = profile[gate];
    batch.noise[batch.count] = estimate_noise(gates, profile, scratch);
    batch.minutes[batch.count++] = minute;
    if (batch.count == SIDE_BY_SIDE) finish_batch(input, gates, &batch, day);
  }
  if (batch.count > 0) finish_batch(input, gates, &batch, day);
}

static void clear_day(const Day *day) {
  memset(day->seconds->data, 0, DAY_MINUTES * sizeof(float));
  memset(day->picture->data, 0, tensor_count(day->picture));
  memset(day->screened->data, 0, tensor_count(day->screened));
  for (int i = 0; i < DAY_MINUTES * DESCRIPTORS; i++) ((float *)day->descriptors->data)[i] = NAN;
}

static void repeat_column(const Tensor *image, int64_t minute) {
  uint8_t *column = (uint8_t *)image->data + minute;
  for (int64_t at = 0, count = tensor_count(image); at < count; at += DAY_MINUTES) column[at] = column[at - 1];
}

static void fill_repeated_minutes(const Overlap *overlaps, const Day *day) {
  float *seconds = day->seconds->data;
  float(*descriptors)[DESCRIPTORS] = day->descriptors->data;
  for (int64_t minute = 1; minute < DAY_MINUTES; minute++) {
    if (!repeats_last_minute(overlaps, minute)) continue;
    seconds[minute] = seconds[minute - 1];
    repeat_column(day->picture, minute);
    repeat_column(day->screened, minute);
    memcpy(descriptors[minute], descriptors[minute - 1], sizeof descriptors[0]);
  }
}

static Status grid(const DayInput *input, const Day *day) {
  const int64_t count = input->height->size[0];
  const int parts = MIN(omp_get_max_threads(), 8);
  TEMPORARY(gate_edges);
  TEMPORARY(inverse_squares);
  TEMPORARY(memory);
  TRY(tensor_create(&gate_edges, host_device(), FLOAT64, SIZES(count + 1)));
  TRY(tensor_create(&inverse_squares, host_device(), FLOAT32, SIZES(count)));
  TRY(tensor_create(&memory, host_device(), FLOAT32, SIZES(parts, (count + SIDE_BY_SIDE) * FLOATS_A_GATE)));
  const double *centres = input->height->data;
  double *edges = gate_edges.data;
  for (int64_t gate = 1; gate < count; gate++) edges[gate] = (centres[gate - 1] + centres[gate]) / 2;
  edges[0] = 2 * centres[0] - edges[1];
  edges[count] = 2 * centres[count - 1] - edges[count - 1];
  for (int64_t gate = 0; gate < count; gate++)
    ((float *)inverse_squares.data)[gate] = (float)(1 / (centres[gate] * centres[gate]));
  const Gates gates = {count, centres, edges, inverse_squares.data};
  Overlap overlaps[DAY_MINUTES];
  find_overlaps(input, overlaps);
  clear_day(day);
#pragma omp parallel for num_threads(parts)
  for (int part = 0; part < parts; part++)
    grid_minutes(input, &gates, overlaps, DAY_MINUTES * part / parts, DAY_MINUTES * (part + 1) / parts,
                 (float *)memory.data + part * memory.stride[0], day);
  fill_repeated_minutes(overlaps, day);
  return STATUS_OK;
}

const DayKernels FOR_ISA(day_kernels) = {.grid = grid};
