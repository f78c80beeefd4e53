// NOLINTBEGIN(clang-analyzer-core.*): it does not see that `padded` is at least `channels`
INLINE void TYPED(pool_row)(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners, int64_t image,
                            int64_t out_y, int64_t channel, bool norming) {
  const int64_t channels = MIN(BLOCK_CHANNELS, out->size[3] - channel);
  const bool maximum = pooling->maximum;
  const REAL share = pooling->mean ? 1 / (REAL)(pooling->size[0] * pooling->size[1]) : 1;
  const Span rows = window_span(pooling, 0, out_y, input->size[1]);
  const Activation activation = pooling->activation;
  const int64_t padded = round_up_to(channels, LANES), input_count = tensor_count(input);
  REAL scale[BLOCK_CHANNELS], shift[BLOCK_CHANNELS];
  const int64_t group_at = norming ? image / (out->size[0] / pooling->scale->size[0]) * out->size[3] + channel : 0;
  for (int64_t c = 0; norming && c < padded; c++) {
    scale[c] = ((const REAL *)pooling->scale->data)[group_at + MIN(c, channels - 1)];
    shift[c] = ((const REAL *)pooling->shift->data)[group_at + MIN(c, channels - 1)];
  }
  for (int64_t out_x = 0; out_x < out->size[2]; out_x++) {
    const Span columns = window_span(pooling, 1, out_x, input->size[2]);
    const int32_t first_place = place_in_window(pooling, rows.begin, columns.begin, out_y, out_x);
    REAL totals[BLOCK_CHANNELS];
    int32_t places[BLOCK_CHANNELS];
    for (int64_t c = 0; c < padded; c++) {
      totals[c] = maximum ? -INFINITY : 0;
      places[c] = first_place;
    }
    for (int64_t y = rows.begin; y < rows.end; y++) {
      for (int64_t x = columns.begin; x < columns.end; x++) {
        const int64_t first = pixel_offset(input, image, y, x) + channel;
        const STORED *values = (const STORED *)input->data + first;
        // Whole registers reach into the next pixel, if there is one. Those lanes are never stored.
        const int64_t reach = first + padded <= input_count ? padded : channels;
        const int32_t place = place_in_window(pooling, y, x, out_y, out_x);
        if (!maximum) {
          for (int64_t c = 0; c < reach; c++) totals[c] += LOAD(values[c]);
          continue;
        }
#pragma omp simd
        for (int64_t c = 0; c < reach; c++) {
          const REAL scaled = norming ? NORM_AFFINE(LOAD(values[c]), scale[c], shift[c]) : LOAD(values[c]);
          const REAL value = norming ? ACTIVATE(activation, scaled) : scaled, best = totals[c];
          const int32_t wins = -(int32_t)((value > best) | (value != value));
          places[c] = (place & wins) | (places[c] & ~wins);
          totals[c] = value != value ? value : value > best ? value : best;
        }
      }
    }
    const int64_t at = pixel_offset(out, image, out_y, out_x) + channel;
    STORED *result = (STORED *)out->data + at;
    for (int64_t c = 0; c < channels; c++) result[c] = STORE(totals[c] * share);
    uint8_t *winning = maximum ? (uint8_t *)winners->data + at : NULL;
    for (int64_t c = 0; maximum && c < channels; c++) winning[c] = (uint8_t)places[c];
  }
}
// NOLINTEND(clang-analyzer-core.*)

static void TYPED(forward_row)(const Pooling *pooling, const Tensor *input, Tensor *out, Tensor *winners, int64_t image,
                               int64_t out_y, int64_t channel) {
  if (pooling->scale)
    TYPED(pool_row)(pooling, input, out, winners, image, out_y, channel, true);
  else
    TYPED(pool_row)(pooling, input, out, winners, image, out_y, channel, false);
}

static void TYPED(backward_row)(const Pooling *pooling, const Tensor *gradient, const Tensor *winners, Tensor *out,
                                int64_t image, int64_t y, int64_t channel) {
  const int64_t channels = MIN(BLOCK_CHANNELS, out->size[3] - channel);
  const REAL share = pooling->mean ? 1 / (REAL)(pooling->size[0] * pooling->size[1]) : 1;
  const Span rows = reader_span(pooling, 0, y, gradient->size[1]);
  for (int64_t x = 0; x < out->size[2]; x++) {
    const Span columns = reader_span(pooling, 1, x, gradient->size[2]);
    REAL totals[BLOCK_CHANNELS];
    for (int64_t c = 0; c < channels; c++) totals[c] = 0;
    for (int64_t out_y = rows.begin; out_y < rows.end; out_y++) {
      for (int64_t out_x = columns.begin; out_x < columns.end; out_x++) {
        const int64_t at = pixel_offset(gradient, image, out_y, out_x) + channel;
        const STORED *values = (const STORED *)gradient->data + at;
        if (!pooling->maximum) {
          for (int64_t c = 0; c < channels; c++) totals[c] += LOAD(values[c]);
          continue;
        }
        const uint8_t *winning = (const uint8_t *)winners->data + at;
        const int32_t place = place_in_window(pooling, y, x, out_y, out_x);
#pragma omp simd
        for (int64_t c = 0; c < channels; c++) {
          const REAL value = LOAD(values[c]);
          totals[c] += winning[c] == place ? value : 0;
        }
      }
    }
    STORED *result = (STORED *)out->data + pixel_offset(out, image, y, x) + channel;
    for (int64_t c = 0; c < channels; c++) result[c] = STORE(totals[c] * share);
  }
}
