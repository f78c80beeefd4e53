// Stands in for cuDNN with the CPU's convolution, after checking what cuDNN would insist on. Like cuDNN, it keeps a
// bfloat16 weight gradient in bfloat16. It has no plan for a dilated convolution, so that the plain kernel runs too.
#include "nn/conv_cuda.cuh"

extern "C" {
#include "nn/elementwise.h"
}

Status cudnn_start() {
  return STATUS_OK;
}
const char *cudnn_choices(const char *) {
  return "";
}

static Status on_host(ConvPass pass, ConvSettings settings, Tensor input, Tensor weight, Tensor output) {
  Storage storage = {host_device(), nullptr, 0, 1, 0};
  input.storage = weight.storage = output.storage = &storage;
  TEMPORARY(wide);
  TRY(tensor_convert(&weight, FLOAT32, &wide));
  const Conv conv = {pass, settings, &input, &wide, &output};
  TRY(host_device()->conv->run(&conv));
  return pass == CONV_WEIGHT_GRADIENT ? tensor_assign(&weight, &wide) : STATUS_OK;
}

Status cudnn_conv(const Conv *conv, bool *done) {
  for (const Tensor *tensor : {conv->input, conv->weight, conv->output})
    REQUIRE(tensor->dtype == conv->input->dtype && tensor_is_contiguous(tensor) && (uintptr_t)tensor->data % 16 == 0,
            "cuDNN was given a tensor of another type, with gaps, or not aligned");
  *done = conv->settings.dilation[0] == 1;
  if (!*done) return STATUS_OK;
  return cuda_checked(
      emulate([pass = conv->pass, settings = conv->settings, x = *conv->input, w = *conv->weight, y = *conv->output] {
        return on_host(pass, settings, x, w, y) == STATUS_OK ? cudaSuccess : cudaErrorMemoryAllocation;
      }));
}
