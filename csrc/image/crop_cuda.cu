#include "core/cuda.cuh"

extern "C" {
#include "image/crop.h"
}

template <typename Element>
static void crop_as(const Tensor *images, const Tensor *boxes, const Tensor *palette, Tensor *out) {
  const Element *pixels = elements<const Element>(images);
  const double *edges = elements<const double>(boxes);
  const float *colours = elements<const float>(palette);
  float *results = elements<float>(out);
  const int64_t height = images->size[1], width = images->size[2], out_height = out->size[1], out_width = out->size[2];
  const int channels = (int)out->size[3];
  for_each(tensor_count(out) / channels, [=] __device__(int64_t index) {
    int64_t number = index;
    const int64_t x = peel(number, out_width), y = peel(number, out_height);
    const double *box = edges + number * BOX_FIELDS;
    const Filter rows = filter_at(box[BOX_TOP], box[BOX_BOTTOM], height, out_height, y);
    const Filter columns = filter_at(box[BOX_LEFT], box[BOX_RIGHT], width, out_width, x);
    float sums[4] = {}, total = 0;
    for (int32_t i = 0; i < rows.count; i++) {
      const int64_t line = (((int64_t)box[BOX_IMAGE] - 1) * height + rows.first + i) * width + columns.first;
      for (int32_t j = 0; j < columns.count; j++) {
        const int code = colours ? (int)pixels[line + j] : 1;
        const float weight = code > 0 ? filter_weight(rows, i) * filter_weight(columns, j) : 0;
        total += weight;
        for (int c = 0; c < 4; c++)
          if (c < channels)
            sums[c] += weight * (colours ? colours[code * channels + c] : (float)pixels[(line + j) * channels + c]);
      }
    }
    for (int c = 0; c < 4; c++)
      if (c < channels) results[index * channels + c] = total > 0 ? sums[c] / total : colours[c];
  });
}

static Status crop(const Tensor *images, const Tensor *boxes, const Tensor *palette, Tensor *out) {
  (images->dtype == UINT8 ? crop_as<uint8_t> : crop_as<float>)(images, boxes, palette, out);
  return STATUS_OK;
}

extern const CropKernels crop_kernels_cuda = {crop};
