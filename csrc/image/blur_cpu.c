#include "image/blur_cpu.h"

#include "core/chunk_cpu.h"
#include "core/view.h"

// Outputs summed side by side in registers. Rows are padded to a multiple of it.
enum { GROUP = 4 * LANES / 2 };

typedef double Doubles __attribute__((vector_size(sizeof(Floats)), aligned(sizeof(double)), may_alias));

static int64_t reflected(int64_t at, int64_t size) {
  at = (at % (2 * size) + 2 * size) % (2 * size);
  return at < size ? at : 2 * size - 1 - at;
}

// out[i] = the weighted sum of lines[-radius][i] to lines[radius][i], for `count` rounded up to a group.
static void weigh(const double *const *lines, const double *weights, int64_t radius, int64_t count, double *out) {
  for (int64_t i = 0; i < count; i += GROUP) {
    Doubles sums[4];
    for (int v = 0; v < 4; v++) sums[v] = ((const Doubles *)(lines[0] + i))[v] * weights[0];
    for (int64_t k = radius; k > 0; k--)
      for (int v = 0; v < 4; v++)
        sums[v] += (((const Doubles *)(lines[-k] + i))[v] + ((const Doubles *)(lines[k] + i))[v]) * weights[k];
    for (int v = 0; v < 4; v++) ((Doubles *)(out + i))[v] = sums[v];
  }
}

typedef struct {
  Walk source; // channels x height x width
  int64_t height, width, channels, radius, pitch;
  double unit, *weights;
} Blur;

static bool load_row(const Blur *blur, int64_t channel, int64_t y, double *row) {
  int finite = true;
  for (int64_t x = 0; x < blur->width; x += CHUNK) {
    Chunk buffer;
    const int64_t count = MIN(CHUNK, blur->width - x);
    const double *values =
        chunk_read(&blur->source, (channel * blur->height + y) * blur->width + x, count, FLOAT64, &buffer);
    for (int64_t i = 0; i < count; i++) {
      row[x + i] = values[i] * blur->unit;
      finite &= fabs(values[i]) < 1e150;
    }
  }
  return finite;
}

// Source rows pass through a ring, which is followed in `memory` by the row between the passes and the result.
static bool blur_rows(const Blur *blur, int64_t channel, int64_t begin, int64_t end, double *memory,
                      const double **lines, double *out) {
  const int64_t radius = blur->radius, width = blur->width, ring = MIN(2 * radius + 1, blur->height);
  double *middle = memory + ring * blur->pitch + radius, *result = memory + (ring + 1) * blur->pitch;
  memset(memory, 0, (ring + 2) * blur->pitch * sizeof(double));
  bool finite = true;
  for (int64_t y = begin, loaded = MAX(begin - radius, 0); y < end; y++) {
    for (; loaded < MIN(y + radius + 1, blur->height); loaded++)
      finite &= load_row(blur, channel, loaded, memory + loaded % ring * blur->pitch);
    for (int64_t k = -radius; k <= radius; k++) lines[k] = memory + reflected(y + k, blur->height) % ring * blur->pitch;
    weigh(lines, blur->weights, radius, width, middle);
    for (int64_t k = 1; k <= radius; k++) {
      middle[-k] = middle[reflected(-k, width)];
      middle[width - 1 + k] = middle[reflected(width - 1 + k, width)];
    }
    for (int64_t k = -radius; k <= radius; k++) lines[k] = middle + k;
    weigh(lines, blur->weights, radius, width, result);
    memcpy(out + (y * blur->channels + channel) * width, result, width * sizeof(double));
  }
  return finite;
}

Status gaussian_blur(const Tensor *image, double unit, double sigma, Tensor *out) {
  const int64_t height = image->size[0], width = image->size[1], channels = image->size[2];
  const int64_t radius = (int64_t)(4 * sigma + 0.5), pitch = (ceil_div(width + 2 * radius + GROUP, 8) | 1) * 8;
  const int parts = (int)MIN(omp_get_max_threads(), ceil_div(height, 4 * radius + 16));
  TEMPORARY(planes);
  TEMPORARY(weights);
  TEMPORARY(memory);
  TEMPORARY(lines);
  TRY(view_permute(image, 3, (int[]){2, 0, 1}, &planes));
  TRY(tensor_create(&weights, host_device(), FLOAT64, SIZES(radius + 1)));
  TRY(tensor_create(&memory, host_device(), FLOAT64, SIZES(parts, MIN(2 * radius + 1, height) + 2, pitch)));
  TRY(tensor_create(&lines, host_device(), UINT8, SIZES(parts, 2 * radius + 1, sizeof(double *))));
  TRY(tensor_create(out, host_device(), FLOAT64, SIZES(height, channels, width)));
  const Blur blur = {walk_over(&planes), height, width, channels, radius, pitch, unit, weights.data};

  double total = blur.weights[0] = 1;
  for (int64_t k = 1; k <= radius; k++) total += 2 * (blur.weights[k] = exp(-0.5 / (sigma * sigma) * (double)(k * k)));
  for (int64_t k = 0; k <= radius; k++) blur.weights[k] /= total;

  bool finite = true;
#pragma omp parallel for num_threads(parts) reduction(& : finite)
  for (int part = 0; part < parts; part++)
    for (int64_t channel = 0; channel < channels; channel++)
      finite &= blur_rows(&blur, channel, height * part / parts, height * (part + 1) / parts,
                          (double *)memory.data + part * memory.stride[0],
                          (const double **)lines.data + part * (2 * radius + 1) + radius, out->data);
  REQUIRE(finite, "the image holds NaN or infinite values; replace them first");
  return STATUS_OK;
}
