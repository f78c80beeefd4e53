// Similarities exist only a block at a time, so memory grows with n and each takes one exponential. A block has a row
// for every vector and a column for each of a few, so that sums run down the lanes of registers.
#include "nn/contrastive.h"
#include "nn/gemm_cpu.h"
#include "nn/panel_product_cpu.h"

// Vectors up to SHORT long are multiplied a panel at a time, as the library would spend longer on packing them.
enum { WIDE_BLOCK = 8 * PANEL, SHORT = 32 };

// Up to this many longer vectors make one block. Added to its transpose, it then needs one product for the gradient.
enum { FEW = 512 };

// So many rows of a panel stay in the first cache from one product to the next.
enum { NEAR_ROWS = 96 };

typedef struct {
  int64_t count, length, width; // of a block
  int parts;
  double temperature;
  Tensor units, inverse_norms; // the vectors at unit length, and what made them so
  Tensor blocks, pulls;        // for each part: similarities, and its share of the gradient at the unit vectors
} Work;

static void work_release(Work *work) {
  tensor_release(&work->units);
  tensor_release(&work->inverse_norms);
  tensor_release(&work->blocks);
  tensor_release(&work->pulls);
}

// The exponential of a value up to 0, as a share beside 1: below 2^-64 it is 0, so that no subnormal slows a product.
INLINE float decay_float(float x) {
  const float rounder = 0x1.8p23F + 127; // adding it leaves a power of two's exponent in the low bits
  const float twos = x * 1.44269504F, shifted = twos + rounder, r = twos - (shifted - rounder);
  const float tail = 5.55041087e-2F + r * (9.61812911e-3F + r * (1.33335581e-3F + r * 1.54035304e-4F));
  const float power =
      (1 + r * (0.693147181F + r * (0.240226507F + r * tail))) * float_of_bits(bits_of_float(shifted) << 23);
  return twos < -64 ? 0 : power;
}

// These two do the products of a block that is one panel, for its `columns` vectors from `first`.
static void compare_panel(const Work *work, int64_t first, int64_t columns, float *block) {
  const float *units = work->units.data;
  float turned[SHORT][PANEL] = {0};
  for (int64_t c = 0; c < columns; c++)
    for (int64_t i = 0; i < work->length; i++) turned[i][c] = units[(first + c) * work->length + i];
  panel_widen(work->count, work->length, units, turned[0], NULL, NULL, block, AHEAD({0}));
}

static void pull_panel(const Work *work, int64_t first, int64_t columns, const float *block, float *pulls) {
  const int64_t length = work->length;
  const float *units = work->units.data;
  float own[PANEL * SHORT] = {0}, turned[SHORT][PANEL] = {0};
  memcpy(own, units + first * length, columns * length * sizeof *own);
  for (int64_t top = 0; top < work->count; top += NEAR_ROWS) {
    const int64_t rows = MIN(NEAR_ROWS, work->count - top);
    panel_narrow(rows, length, (Panels){block + top * PANEL, 1, 0}, own, pulls + top * length);
    panel_learn(rows, length, units + top * length, block + top * PANEL, turned[0]);
  }
  for (int64_t c = 0; c < columns; c++)
    for (int64_t i = 0; i < length; i++) pulls[(first + c) * length + i] += turned[i][c];
}

#define TYPED_BODY "nn/contrastive_cpu.inc"
#define SKIP_BFLOAT16
#include "core/each_float.h"

static Status run(const Tensor *vectors, double temperature, bool balancing, Tensor *loss, Tensor *gradient) {
  const int64_t count = vectors->size[0], length = vectors->size[1];
  const DType dtype = vectors->dtype;
  const bool in_panels = dtype == FLOAT32 && length <= SHORT, whole = !in_panels && count <= FEW;
  const int parts = whole ? 1 : (int)MIN(omp_get_max_threads(), ceil_div(count, WIDE_BLOCK));
  const int64_t width = in_panels ? PANEL : whole ? round_up_to(count, 2L * PANEL) + PANEL : WIDE_BLOCK;
  __attribute__((cleanup(work_release)))
  Work work = {.count = count, .length = length, .width = width, .parts = parts, .temperature = temperature};
  TRY(tensor_create_like(&work.units, vectors, dtype));
  TRY(tensor_create(&work.inverse_norms, host_device(), dtype, SIZES(count)));
  TRY(tensor_create(&work.blocks, host_device(), dtype, SIZES(parts, count, width)));
  memset(work.blocks.data, 0, work.blocks.storage->bytes);
  TRY(tensor_create(&work.pulls, host_device(), dtype, SIZES(parts, count, length)));
  return (dtype == FLOAT32 ? run_float32 : run_float64)(&work, vectors, balancing, loss, gradient);
}

const ContrastiveKernels FOR_ISA(contrastive_kernels) = {.run = run};
