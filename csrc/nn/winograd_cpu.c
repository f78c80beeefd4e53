// 3 x 3 convolution on 4 x 4 tiles, as 36 matrix products with a quarter of the multiplications. Tiles go in rounds
// that stay in the shared cache: all threads transform a round, then each multiplies some of its 36 planes.
#include "nn/conv_methods_cpu.h"
#include "nn/gemm_cpu.h"

#define VALUE Floats
#include "nn/winograd.h"

enum { ROUND_ELEMENTS = 1 << 15, FEWEST_ROUND_TILES = 256 };

// 36 matrices of rows x channels.
typedef struct {
  float *data;
  int64_t channels, plane_pitch;
} Planes;

static Status planes_create(int64_t rows, int64_t channels, Tensor *buffer, Planes *planes) {
  // An odd number of cache lines, or the 36 places that a tile touches would share one cache set.
  const int64_t pitch = (ceil_div(rows * channels, 16) | 1) * 16;
  TRY(tensor_create(buffer, host_device(), FLOAT32, SIZES(PLANES, pitch)));
  *planes = (Planes){buffer->data, channels, pitch};
  return STATUS_OK;
}

INLINE Matrix plane(Planes planes, int index, bool transposed) {
  return (Matrix){planes.data + index * planes.plane_pitch, planes.channels, transposed};
}

// A square of pixels, of which rows and columns from `begin` to before `end` lie in the image.
typedef struct {
  float *image;
  int64_t corner, row_pitch, column_pitch;
  int64_t begin[2], end[2];
} Square;

INLINE Square tile_square(const Tensor *images, int64_t tile, int margin) {
  const int64_t height = images->size[1], width = images->size[2], channels = images->size[3];
  const int64_t across = ceil_div(width, TILE), down = ceil_div(height, TILE);
  const int64_t top = tile / across % down * TILE - margin, left = tile % across * TILE - margin;
  return (Square){(float *)images->data + tile / across / down * images->stride[0],
                  (top * width + left) * channels,
                  width * channels,
                  channels,
                  {-top, -left},
                  {height - top, width - left}};
}

INLINE Square filter_square(const Tensor *weight, int64_t filter, bool flipped) {
  const int64_t channels = weight->size[3], sign = flipped ? -1 : 1;
  return (Square){(float *)weight->data + filter * 9 * channels,
                  flipped ? 8 * channels : 0,
                  sign * 3 * channels,
                  sign * channels,
                  {0, 0},
                  {3, 3}};
}

INLINE bool is_whole(const Square *square, int side) {
  return MAX(square->begin[0], square->begin[1]) <= 0 && MIN(square->end[0], square->end[1]) >= side;
}

INLINE bool is_inside(const Square *square, int row, int column) {
  return row >= square->begin[0] && row < square->end[0] && column >= square->begin[1] && column < square->end[1];
}

INLINE Floats *pixel(const Square *square, int row, int column, int64_t channel) {
  return (Floats *)(square->image +
                    (square->corner + row * square->row_pitch + column * square->column_pitch + channel));
}

typedef void Transform(const Floats *in, int step, Floats *out);

#define UNROLLED _Pragma("GCC unroll 6")

// The last vector of channels overlaps the one before, so that any count needs no tail.
#define EACH_VECTOR(channel, count) \
  for (int64_t start = 0, (channel) = 0; start < (count); start += LANES, (channel) = MIN(start, (count)-LANES))

INLINE void spread_channels(Transform *transform, int side, const Square *square, bool whole, Planes to, int64_t row) {
  EACH_VECTOR(channel, to.channels) {
    Floats line[PATCH], half[PATCH][PATCH];
    UNROLLED for (int i = 0; i < side; i++) {
      UNROLLED for (int j = 0; j < side; j++) line[j] =
          whole || is_inside(square, i, j) ? *pixel(square, i, j, channel) : (Floats){0};
      transform(line, 1, half[i]);
    }
    float *out = to.data + row * to.channels + channel;
    UNROLLED for (int j = 0; j < PATCH; j++) {
      transform(&half[0][j], PATCH, line);
      UNROLLED for (int i = 0; i < PATCH; i++, out += to.plane_pitch) * (Floats *)out = line[i];
    }
  }
}

// Transforms a side x side square into one row of all 36 planes.
INLINE void spread(Transform *transform, int side, Square square, Planes to, int64_t row) {
  if (is_whole(&square, side))
    spread_channels(transform, side, &square, true, to, row);
  else
    spread_channels(transform, side, &square, false, to, row);
}

// Transforms one row of all 36 planes into a side x side square.
INLINE void collect(Transform *transform, int side, Planes from, int64_t row, Square square) {
  const bool whole = is_whole(&square, side);
  EACH_VECTOR(channel, from.channels) {
    Floats line[PATCH], half[PATCH][PATCH];
    const float *in = from.data + row * from.channels + channel;
    UNROLLED for (int j = 0; j < PATCH; j++) {
      UNROLLED for (int i = 0; i < PATCH; i++, in += from.plane_pitch) line[i] = *(const Floats *)in;
      transform(line, 1, half[j]);
    }
    UNROLLED for (int i = 0; i < side; i++) {
      transform(&half[0][i], PATCH, line);
      UNROLLED for (int j = 0; j < side; j++) if (whole || is_inside(&square, i, j)) * pixel(&square, i, j, channel) =
          line[j];
    }
  }
}

static void spread_input(const Tensor *images, int64_t tile, Planes to, int64_t row) {
  spread(winograd_input, PATCH, tile_square(images, tile, 1), to, row);
}

typedef struct {
  int64_t tiles, round;
  Planes input, weight, output;
} Work;

// The input gradient is a convolution of the output gradient with the weights flipped and transposed.
static bool convolve(const Conv *conv, const Work *work) {
  const bool forward = conv->pass == CONV_FORWARD;
  const Tensor *source = forward ? conv->input : conv->output, *target = conv_result(conv);
  const Planes from = forward ? work->input : work->output, to = forward ? work->output : work->input;
  bool succeeded = true;
#pragma omp for nowait
  for (int64_t filter = 0; filter < conv->weight->size[0]; filter++)
    spread(winograd_weight, 3, filter_square(conv->weight, filter, !forward), work->weight, filter);
  for (int64_t first = 0; first < work->tiles; first += work->round) {
    const int64_t count = MIN(work->round, work->tiles - first);
#pragma omp for
    for (int64_t row = 0; row < count; row++) spread_input(source, first + row, from, row);
#pragma omp for schedule(dynamic)
    for (int index = 0; index < PLANES; index++)
      succeeded &=
          gemm_float32(count, to.channels, from.channels, plane(from, index, false),
                       plane(work->weight, index, forward), false, to.data + index * to.plane_pitch, to.channels);
#pragma omp for nowait
    for (int64_t row = 0; row < count; row++)
      collect(winograd_output, TILE, to, row, tile_square(target, first + row, 0));
  }
  return succeeded;
}

static bool find_weight_gradient(const Conv *conv, const Work *work) {
  const Planes input = work->input, output = work->output, weight = work->weight;
  bool succeeded = true;
  for (int64_t first = 0; first < work->tiles; first += work->round) {
    const int64_t count = MIN(work->round, work->tiles - first);
#pragma omp for
    for (int64_t row = 0; row < count; row++) {
      spread_input(conv->input, first + row, input, row);
      spread(winograd_output_gradient, TILE, tile_square(conv->output, first + row, 0), output, row);
    }
#pragma omp for schedule(dynamic)
    for (int index = 0; index < PLANES; index++)
      succeeded &=
          gemm_float32(output.channels, input.channels, count, plane(output, index, true), plane(input, index, false),
                       first > 0, weight.data + index * weight.plane_pitch, weight.channels);
  }
#pragma omp for
  for (int64_t filter = 0; filter < output.channels; filter++)
    collect(winograd_weight_gradient, 3, weight, filter, filter_square(conv->weight, filter, false));
  return succeeded;
}

Status winograd_conv(const Conv *conv) {
  const int64_t *size = conv->input->size, channels = size[3], filters = conv->weight->size[0];
  Work work = {.tiles = size[0] * ceil_div(size[1], TILE) * ceil_div(size[2], TILE)};
  const int64_t most = MAX(ROUND_ELEMENTS / (channels + filters), FEWEST_ROUND_TILES);
  work.round = ceil_div(work.tiles, ceil_div(work.tiles, most));
  TEMPORARY(input);
  TEMPORARY(weight);
  TEMPORARY(output);
  TRY(planes_create(work.round, channels, &input, &work.input));
  TRY(planes_create(filters, channels, &weight, &work.weight));
  TRY(planes_create(work.round, filters, &output, &work.output));
  bool succeeded = true;
#pragma omp parallel reduction(& : succeeded)
  succeeded &= conv->pass == CONV_WEIGHT_GRADIENT ? find_weight_gradient(conv, &work) : convolve(conv, &work);
  return gemm_status(succeeded);
}
