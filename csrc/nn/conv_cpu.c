// Chooses a method by a fixed rule on shape, type and instruction set, so that results repeat.
#include "nn/conv_methods_cpu.h"
#include "nn/conv_onednn.h"
#include "nn/elementwise.h"

static bool suits_winograd(const Conv *conv) {
  const ConvSettings plain = {{1, 1}, {1, 1}, {1, 1}, 1};
  const int64_t *x = conv->input->size, *w = conv->weight->size;
  // Transforming the weights pays only if enough tiles share them.
  return memcmp(&conv->settings, &plain, sizeof plain) == 0 && w[1] == 3 && w[2] == 3 && MIN(w[0], w[3]) >= 24 &&
         MIN(x[1], x[2]) >= 3 && x[0] * x[1] * x[2] >= 512;
}

// Below AVX-512, oneDNN's matrix product beats its own channels-last convolutions once the rows are long.
static bool suits_unfolding(const Conv *conv) {
  const int64_t *w = conv->weight->size;
  return LANES < 16 && conv->settings.groups == 1 && w[0] >= 48 && w[2] * w[3] >= 64;
}

// oneDNN 2.6 gathers the pixels of a strided 1 x 1 convolution in whole blocks of channels. With a partial block it
// overruns its buffer, and then gives wrong gradients or hangs.
static bool is_safe_in_onednn(const Conv *conv) {
  const int64_t *w = conv->weight->size, *stride = conv->settings.stride;
  return w[1] * w[2] > 1 || stride[0] * stride[1] == 1 || (w[3] % 16 == 0 && conv->settings.groups == 1);
}

static Status run(const Conv *conv);

static Status run_widened(const Conv *conv) {
  TEMPORARY(input);
  TEMPORARY(output);
  TRY((conv->pass == CONV_INPUT_GRADIENT ? tensor_create_like(&input, conv->input, FLOAT32)
                                         : tensor_convert(conv->input, FLOAT32, &input)));
  TRY((conv->pass == CONV_FORWARD ? tensor_create_like(&output, conv->output, FLOAT32)
                                  : tensor_convert(conv->output, FLOAT32, &output)));
  const Conv wide = {conv->pass, conv->settings, &input, conv->weight, &output};
  TRY(run(&wide));
  return conv->pass == CONV_WEIGHT_GRADIENT ? STATUS_OK : tensor_assign(conv_result(conv), conv_result(&wide));
}

static Status run(const Conv *conv) {
  const DType dtype = conv->input->dtype;
  if (dtype == FLOAT32 && suits_winograd(conv)) return winograd_conv(conv);
  if (dtype == FLOAT32 && suits_unfolding(conv)) return unfolded_conv(conv);
  bool done = false;
  if (dtype != FLOAT64 && is_safe_in_onednn(conv)) TRY(onednn_conv(conv, &done));
  if (done) return STATUS_OK;
  return dtype == BFLOAT16 ? run_widened(conv) : unfolded_conv(conv);
}

const ConvKernels FOR_ISA(conv_kernels) = {.run = run, .bfloat16_is_fast = onednn_has_bfloat16_instructions};
