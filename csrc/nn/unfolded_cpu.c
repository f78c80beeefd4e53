// Convolution as a matrix product: each output pixel's window is copied into a row, a cache-sized block at a time.
#include "nn/conv_methods_cpu.h"
#include "nn/elementwise.h"
#include "nn/gemm_cpu.h"
#include "nn/reduce.h"

enum { BLOCK_ELEMENTS = 1 << 16, FEWEST_BLOCK_ROWS = 256 };

// Output pixels from `first`, counted over the whole batch, in one group of channels.
typedef struct {
  int64_t first, count, group;
} Block;

#define TYPED_BODY "nn/unfolded_cpu.inc"
#define SKIP_BFLOAT16
#include "core/each_float.h"

// Parts end at multiples of `unit` pixels. Each has a row of `rows` and, for the weights' gradient, one of `partial`.
static void share_parts(const Conv *conv, int64_t unit, const Tensor *rows, const Tensor *partial, bool *succeeded) {
  const int64_t parts = rows->size[0], units = shape_count(3, conv->output->size) / unit;
#pragma omp for nowait
  for (int part = 0; part < parts; part++) {
    const int64_t begin = units * part / parts * unit, end = units * (part + 1) / parts * unit;
    if ((rows->dtype == FLOAT32 ? run_part_float32 : run_part_float64)(conv, part, begin, end, rows, partial)) continue;
#pragma omp atomic write
    *succeeded = false;
  }
}

Status unfolded_conv(const Conv *conv) {
  const int64_t images = conv->output->size[0], pixels = conv->output->size[1] * conv->output->size[2];
  const int64_t window = tensor_count(conv->weight) / conv->weight->size[0];
  const int64_t block_rows = MIN(MAX(BLOCK_ELEMENTS / window, FEWEST_BLOCK_ROWS), images * pixels);
  // Windows overlap, so only whole images can be added to without a race.
  const int64_t unit = conv->pass == CONV_INPUT_GRADIENT ? pixels : 1, units = images * pixels / unit;
  // With few pixels the weights are the larger side, which the library then divides among the threads.
  const bool few = images * pixels <= MIN(block_rows, conv->weight->size[0]);
  const int threads = few ? 1 : (int)MIN(omp_get_max_threads(), ceil_div(units, ceil_div(64, unit)));
  const DType dtype = conv->input->dtype;
  const bool learning = conv->pass == CONV_WEIGHT_GRADIENT;
  TEMPORARY(rows);
  TEMPORARY(partial);
  TRY(tensor_create(&rows, host_device(), dtype, SIZES(threads, block_rows, window)));
  if (learning && threads > 1)
    TRY(tensor_create(&partial, host_device(), dtype, SIZES(threads, tensor_count(conv->weight))));

  bool succeeded = true;
  IN_TEAM(threads, share_parts(conv, unit, &rows, partial.storage ? &partial : conv->weight, &succeeded))
  TRY(gemm_status(succeeded));
  if (!partial.storage) return STATUS_OK;
  return host_device()->reduce->reduce(REDUCE_SUM, &partial, tensor_fold(&partial, 0, 0), conv->weight);
}

void unfold_windows(const Conv *conv) {
  const int64_t *size = conv->output->size;
#pragma omp parallel for if (tensor_count(conv->output) > PARALLEL_GRAIN)
  for (int64_t row = 0; row < size[0] * size[1]; row++)
    move_windows_float32(conv, (Block){row * size[2], size[2], 0},
                         (float *)conv->output->data + row * size[2] * size[3], false);
}
