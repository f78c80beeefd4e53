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

// Rows that are blurred down together, while the pieces of the rows that they share are in the first cache.
enum { TOGETHER = 4 };

// A group of weighted sums of lines[-radius] to lines[radius], from their element `at`.
INLINE void weigh(const double *const *lines, const double *weights, int64_t radius, int64_t at, double *out) {
  Doubles sums[4];
  for (int v = 0; v < 4; v++) sums[v] = ((const Doubles *)(lines[0] + at))[v] * weights[0];
  for (int64_t k = radius; k > 0; k--)
    for (int v = 0; v < 4; v++)
      sums[v] += (((const Doubles *)(lines[-k] + at))[v] + ((const Doubles *)(lines[k] + at))[v]) * weights[k];
  for (int v = 0; v < 4; v++) ((Doubles *)out)[v] = sums[v];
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

// `row` has room for the radius on each side.
static void blur_across(const Blur *blur, double *row, const double **lines, double *out) {
  const int64_t radius = blur->radius, width = blur->width, whole = width / GROUP * GROUP;
  for (int64_t k = 1; k <= radius; k++) {
    row[-k] = row[reflected(-k, width)];
    row[width - 1 + k] = row[reflected(width - 1 + k, width)];
  }
  for (int64_t k = -radius; k <= radius; k++) lines[k] = row + k;
  for (int64_t x = 0; x < whole; x += GROUP) weigh(lines, blur->weights, radius, x, out + x);
  double last[GROUP];
  weigh(lines, blur->weights, radius, whole, last);
  memcpy(out + whole, last, (width - whole) * sizeof *last);
}

// Source rows pass through a ring, which is followed in `memory` by the rows between the passes.
static bool blur_rows(const Blur *blur, int64_t channel, int64_t begin, int64_t end, double *memory,
                      const double **lines, double *out) {
  const int64_t radius = blur->radius, width = blur->width, ring = MIN(2 * radius + TOGETHER, blur->height);
  double *middle = memory + ring * blur->pitch + radius;
  memset(memory, 0, (ring + TOGETHER) * blur->pitch * sizeof(double));
  bool finite = true;
  for (int64_t y = begin, loaded = MAX(begin - radius, 0); y < end; y += TOGETHER) {
    const int64_t rows = MIN(TOGETHER, end - y);
    for (; loaded < MIN(y + rows + radius, blur->height); loaded++)
      finite &= load_row(blur, channel, loaded, memory + loaded % ring * blur->pitch);
    for (int64_t k = -radius; k < rows + radius; k++)
      lines[k] = memory + reflected(y + k, blur->height) % ring * blur->pitch;
    for (int64_t x = 0; x < width; x += GROUP)
      for (int64_t r = 0; r < rows; r++) weigh(lines + r, blur->weights, radius, x, middle + r * blur->pitch + x);
    for (int64_t r = 0; r < rows; r++)
      blur_across(blur, middle + r * blur->pitch, lines, out + ((y + r) * blur->channels + channel) * width);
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
  TRY(tensor_create(&memory, host_device(), FLOAT64,
                    SIZES(parts, MIN(2 * radius + TOGETHER, height) + TOGETHER, pitch)));
  TRY(tensor_create(&lines, host_device(), UINT8, SIZES(parts, 2 * radius + TOGETHER, sizeof(double *))));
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
                          (const double **)lines.data + part * lines.size[1] + radius, out->data);
  REQUIRE(finite, "the image holds NaN or infinite values; replace them first");
  return STATUS_OK;
}
