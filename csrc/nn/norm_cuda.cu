// A block takes a tile of rows and channels. Each thread keeps its channels' values in registers while it steps down
// the rows, 16 bytes at a time where the layout allows.
#include "core/cuda.cuh"

extern "C" {
#include "nn/norm.h"
#include "nn/reduce.h"
}

enum { ROWS_A_THREAD = 32 };

struct Tiling {
  int64_t rows, packs;   // of one group, and of one row
  int64_t across, down;  // threads of a block
  int64_t strips, bands; // tiles across a row, and down a group
};

template <typename Stored, int lanes> struct Pass {
  using Real = RealOf<Stored>;
  using Values = Pack<Stored, lanes>;

  NormPass pass;
  Tiling tiling;
  Activation activation;
  const Values *x, *residual, *y, *gradient;
  const Real *scales, *shifts, *means, *slopes, *offsets;
  Values *out, *passed;
  double *sums, *second_sums; // groups x bands x channels

  struct Channels {
    Real scale[lanes], shift[lanes], mean[lanes], slope[lanes], offset[lanes], sum[lanes], second_sum[lanes];
  };

  __device__ void take_row(int64_t at, Channels &own) const {
    const Values inputs = x[at], extra = pass == NORM_APPLY && residual ? residual[at]
                                         : pass > NORM_APPLY && y       ? y[at]
                                                                        : Values{};
    const Values incoming = pass > NORM_APPLY ? gradient[at] : Values{};
    Values results = {}, gradients = {};
#pragma unroll
    for (int c = 0; c < lanes; c++) {
      const Real input = widened(inputs.lane[c]), centred = input - own.mean[c];
      const Real scaled = NORM_AFFINE(input, own.scale[c], own.shift[c]), output = y ? widened(extra.lane[c]) : scaled;
      const Real g = pass == NORM_SUMS ? centred : ACTIVATION_GRADIENT(activation, output, widened(incoming.lane[c]));
      const Real joined = scaled + widened(extra.lane[c]);
      own.sum[c] += g;
      own.second_sum[c] += g * centred;
      results.lane[c] =
          narrowed<Stored>(pass == NORM_APPLY ? ACTIVATE(activation, joined)
                                              : NORM_SLOPE(g, centred, own.scale[c], own.slope[c], own.offset[c]));
      gradients.lane[c] = narrowed<Stored>(g);
    }
    if (out) out[at] = results;
    if (passed) passed[at] = gradients;
  }

  __device__ void operator()(int64_t group) const {
    const int64_t strip = peel(group, tiling.strips), band = peel(group, tiling.bands);
    int64_t line = threadIdx.x;
    const int64_t pack = strip * tiling.across + peel(line, tiling.across);
    const int64_t top = band * tiling.down * ROWS_A_THREAD,
                  bottom = MIN(top + tiling.down * ROWS_A_THREAD, tiling.rows);
    const bool working = pack < tiling.packs && line < tiling.down;
    Channels own = {};
    if (working) {
#pragma unroll
      for (int c = 0; c < lanes; c++) {
        const int64_t channel = (group * tiling.packs + pack) * lanes + c;
        if (scales) own.scale[c] = scales[channel], own.shift[c] = shifts[channel];
        if (slopes) own.slope[c] = slopes[channel], own.offset[c] = offsets[channel];
        // Measuring from the tile's first row keeps the variance exact when the mean is far from 0.
        if (pass == NORM_SUMS)
          own.mean[c] = widened(x[(group * tiling.rows + top) * tiling.packs + pack].lane[c]);
        else if (means)
          own.mean[c] = means[channel];
      }
#pragma unroll 2
      for (int64_t row = top + line; row < bottom; row += tiling.down)
        take_row((group * tiling.rows + row) * tiling.packs + pack, own);
    }
    if (!sums) return;

    __shared__ Real shared[2][lanes][BLOCK_THREADS];
#pragma unroll
    for (int c = 0; c < lanes; c++)
      shared[0][c][threadIdx.x] = own.sum[c], shared[1][c][threadIdx.x] = own.second_sum[c];
    __syncthreads();
#pragma unroll
    for (int c = 0; c < lanes; c++) {
      if (!working || c % tiling.down != line) continue;
      double sum = 0, second_sum = 0;
      for (int64_t other = pack - strip * tiling.across; other < tiling.across * tiling.down; other += tiling.across)
        sum += shared[0][c][other], second_sum += shared[1][c][other];
      const double origin = pass == NORM_SUMS ? own.mean[c] : 0, whole = sum + origin * (double)(bottom - top);
      const int64_t at = ((group * tiling.bands + band) * tiling.packs + pack) * lanes + c;
      sums[at] = whole;
      second_sums[at] = second_sum + origin * (sum + whole);
    }
    __syncthreads();
  }
};

template <typename Stored, int lanes> static Status run_as(const Norm *norm, Tensor *out, Tensor *passed) {
  using Real = RealOf<Stored>;
  using Values = Pack<Stored, lanes>;
  const int64_t channels = norm->x->size[norm->x->rank - 1];
  Tiling tiling = {};
  tiling.rows = tensor_count(norm->x) / channels / norm->groups;
  tiling.packs = channels / lanes;
  tiling.across = MIN(tiling.packs, 32);
  tiling.down = BLOCK_THREADS / tiling.across;
  tiling.strips = ceil_div(tiling.packs, tiling.across);
  tiling.bands = ceil_div(tiling.rows, tiling.down * ROWS_A_THREAD);

  const bool summing = norm->pass == NORM_SUMS || norm->pass == NORM_GRADIENT_SUMS;
  TEMPORARY(partial);
  if (summing) TRY(create(&partial, FLOAT64, {2, norm->groups, tiling.bands, channels}));
  double *sums = summing ? elements<double>(&partial) : nullptr;
  const bool scaling = norm->pass != NORM_SUMS, sloping = norm->pass == NORM_INPUT_GRADIENT;
  for_each_block(norm->groups * tiling.bands * tiling.strips,
                 Pass<Stored, lanes>{norm->pass, tiling, norm->activation, elements<Values>(norm->x),
                                     elements<Values>(norm->residual), elements<Values>(norm->y),
                                     elements<Values>(norm->gradient), elements<Real>(scaling ? norm->scale : nullptr),
                                     elements<Real>(norm->shift), elements<Real>(norm->mean),
                                     elements<Real>(sloping ? norm->slope : nullptr), elements<Real>(norm->offset),
                                     elements<Values>(summing ? nullptr : out), elements<Values>(passed), sums,
                                     summing ? sums + partial.stride[0] : nullptr});
  return summing ? cuda.reduce->reduce(REDUCE_SUM, &partial, tensor_fold(&partial, 2, 2), out) : STATUS_OK;
}

static Status run(const Norm *norm, Tensor *out, Tensor *passed) {
  const bool packed = can_pack(norm->x->size[norm->x->rank - 1], {norm->x, norm->residual, norm->y, norm->gradient});
  return FOR_FLOAT_PACKS(norm->x->dtype, packed, run_as)(norm, out, passed);
}

extern const NormKernels norm_kernels_cuda = {run};
