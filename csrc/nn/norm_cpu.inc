#define ELEMENTS(tensor) ((tensor) ? (STORED *)(tensor)->data + block.at : NULL)
#define PER_CHANNEL(tensor) ((tensor) ? (const REAL *)(tensor)->data + block.channel : NULL)
#define EACH_ELEMENT(row, c)                                                \
  for (int64_t row = 0; row < block.rows * block.pitch; row += block.pitch) \
  _Pragma("omp simd") for (int64_t c = 0; c < block.channels; c++)

// Measuring from the block's first row keeps the variance exact when the mean is far from 0.
static void TYPED(sum_moments)(const Norm *norm, Block block) {
  const STORED *x = ELEMENTS(norm->x);
  REAL sums[BLOCK_CHANNELS], squares[BLOCK_CHANNELS];
  for (int64_t c = 0; c < block.channels; c++) sums[c] = squares[c] = 0;
  EACH_ELEMENT(row, c) {
    const REAL difference = LOAD(x[row + c]) - LOAD(x[c]);
    sums[c] += difference;
    squares[c] += difference * difference;
  }
  for (int64_t c = 0; c < block.channels; c++) {
    const double origin = LOAD(x[c]);
    block.sums[c] = sums[c] + origin * (double)block.rows;
    block.second_sums[c] = squares[c] + origin * (sums[c] + block.sums[c]);
  }
}

INLINE void TYPED(apply)(const Norm *norm, Block block, Tensor *out, bool adding) {
  const STORED *x = ELEMENTS(norm->x), *residual = ELEMENTS(norm->residual);
  const REAL *scale = PER_CHANNEL(norm->scale), *shift = PER_CHANNEL(norm->shift);
  const Activation activation = norm->activation;
  STORED *y = ELEMENTS(out);
  EACH_ELEMENT(row, c) {
    REAL value = NORM_AFFINE(LOAD(x[row + c]), scale[c], shift[c]);
    if (adding) value += LOAD(residual[row + c]);
    y[row + c] = STORE(ACTIVATE(activation, value));
  }
}

INLINE void TYPED(backward)(const Norm *norm, Block block, Tensor *out, Tensor *passed, bool summing, bool has_y) {
  const STORED *x = ELEMENTS(norm->x), *y = ELEMENTS(norm->y), *gradient = ELEMENTS(norm->gradient);
  const REAL *scale = PER_CHANNEL(norm->scale), *shift = PER_CHANNEL(norm->shift), *mean = PER_CHANNEL(norm->mean);
  const REAL *slope = PER_CHANNEL(norm->slope), *offset = PER_CHANNEL(norm->offset);
  const Activation activation = norm->activation;
  STORED *input_gradient = summing ? NULL : ELEMENTS(out), *residual_gradient = ELEMENTS(passed);
  REAL sums[BLOCK_CHANNELS], products[BLOCK_CHANNELS];
  for (int64_t c = 0; c < block.channels; c++) sums[c] = products[c] = 0;
  EACH_ELEMENT(row, c) {
    const REAL input = LOAD(x[row + c]), incoming = LOAD(gradient[row + c]);
    const REAL output = has_y ? LOAD(y[row + c]) : NORM_AFFINE(input, scale[c], shift[c]);
    const REAL g = ACTIVATION_GRADIENT(activation, output, incoming);
    if (summing) {
      sums[c] += g;
      products[c] += g * (input - mean[c]);
    } else {
      input_gradient[row + c] = STORE(NORM_SLOPE(g, input - mean[c], scale[c], slope[c], offset[c]));
      if (has_y) residual_gradient[row + c] = STORE(g);
    }
  }
  for (int64_t c = 0; summing && c < block.channels; c++) {
    block.sums[c] = sums[c];
    block.second_sums[c] = products[c];
  }
}

static void TYPED(run_block)(const Norm *norm, Block block, Tensor *out, Tensor *passed) {
  switch (norm->pass) {
  case NORM_SUMS: TYPED(sum_moments)(norm, block); break;
  case NORM_APPLY:
    if (norm->residual)
      TYPED(apply)(norm, block, out, true);
    else
      TYPED(apply)(norm, block, out, false);
    break;
  case NORM_GRADIENT_SUMS:
    if (norm->y)
      TYPED(backward)(norm, block, out, passed, true, true);
    else
      TYPED(backward)(norm, block, out, passed, true, false);
    break;
  case NORM_INPUT_GRADIENT:
    if (norm->y)
      TYPED(backward)(norm, block, out, passed, false, true);
    else
      TYPED(backward)(norm, block, out, passed, false, false);
    break;
  }
}
