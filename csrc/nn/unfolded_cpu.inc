INLINE void TYPED(move_run)(REAL *restrict image, REAL *restrict row, int64_t count, bool folding) {
  typedef REAL Piece __attribute__((vector_size(32), aligned(sizeof(REAL)), may_alias));
  const int64_t step = sizeof(Piece) / sizeof(REAL), last = count - step;
  REAL *to = folding ? image : row;
  const REAL *from = folding ? row : image;
  if (last < 0) {
    for (int64_t i = 0; i < count; i++) to[i] = folding ? to[i] + from[i] : from[i];
    return;
  }
  // Runs are often short, so the last piece overlaps the one before instead of leaving a tail.
  Piece end = *(const Piece *)(from + last);
  if (folding) end += *(Piece *)(to + last);
  for (int64_t i = 0; i < last; i += step) {
    Piece piece = *(const Piece *)(from + i);
    if (folding) piece += *(Piece *)(to + i);
    *(Piece *)(to + i) = piece;
  }
  *(Piece *)(to + last) = end;
}

// Copies the block's windows into `rows` or, when folding, adds `rows` back into the windows.
INLINE void TYPED(move_windows)(const Conv *conv, Block block, REAL *rows, bool folding) {
  const ConvSettings settings = conv->settings, *s = &settings; // a copy, which the stores cannot alias
  const int64_t height = conv->input->size[1], width = conv->input->size[2], channels = conv->input->size[3];
  const int64_t tall = conv->weight->size[1], wide = conv->weight->size[2], deep = conv->weight->size[3];
  const int64_t out_height = conv->output->size[1], out_width = conv->output->size[2];
  const bool in_runs = deep == channels && s->dilation[1] == 1;
  int64_t x = block.first % out_width, y = block.first / out_width % out_height;
  REAL *image = (REAL *)conv->input->data + block.first / out_width / out_height * height * width * channels;
  for (int64_t pixel = 0; pixel < block.count; pixel++) {
    const int64_t top = y * s->stride[0] - s->padding[0], left = x * s->stride[1] - s->padding[1];
    const bool one_run = in_runs && left >= 0 && left + wide <= width;
    for (int64_t i = 0; i < tall; i++, rows += wide * deep) {
      const int64_t line = top + i * s->dilation[0];
      const bool line_inside = line >= 0 && line < height;
      if (line_inside && one_run) {
        TYPED(move_run)(image + (line * width + left) * channels, rows, wide * deep, folding);
        continue;
      }
      for (int64_t j = 0; j < wide; j++) {
        const int64_t column = left + j * s->dilation[1];
        if (line_inside && column >= 0 && column < width) TYPED(move_run)
        (image + (line * width + column) * channels + block.group * deep, rows + j * deep, deep, folding);
        else if (!folding) memset(rows + j * deep, 0, deep * sizeof(REAL));
      }
    }
    if (++x < out_width) continue;
    x = 0;
    if (++y < out_height) continue;
    y = 0;
    image += height * width * channels;
  }
}

// One thread's output pixels, from `begin` to `end`.
static bool TYPED(run_part)(const Conv *conv, int part, int64_t begin, int64_t end, const Tensor *all_rows,
                            const Tensor *partial) {
  const int64_t block_rows = all_rows->size[1], window = all_rows->size[2];
  const int64_t all_filters = conv->weight->size[0], filters = all_filters / conv->settings.groups;
  REAL *rows = (REAL *)all_rows->data + part * all_rows->stride[0];
  if (conv->pass == CONV_INPUT_GRADIENT) {
    const int64_t pixels = conv->output->size[1] * conv->output->size[2], image = conv->input->stride[0];
    memset((REAL *)conv->input->data + begin / pixels * image, 0, (end - begin) / pixels * image * sizeof(REAL));
  }
  const int64_t step = ceil_div(end - begin, ceil_div(end - begin, block_rows));
  bool succeeded = true;
  for (Block block = {.first = begin}; block.first < end; block.first += step) {
    block.count = MIN(step, end - block.first);
    for (block.group = 0; block.group < conv->settings.groups; block.group++) {
      const int64_t weight_offset = block.group * filters * window;
      const REAL *weight = (const REAL *)conv->weight->data + weight_offset;
      REAL *output = (REAL *)conv->output->data + block.first * all_filters + block.group * filters;
      if (conv->pass == CONV_INPUT_GRADIENT) {
        succeeded &= TYPED(gemm)(block.count, window, filters, (Matrix){output, all_filters, false},
                                 (Matrix){weight, window, false}, false, rows, window);
        TYPED(move_windows)(conv, block, rows, true);
        continue;
      }
      TYPED(move_windows)(conv, block, rows, false);
      if (conv->pass == CONV_FORWARD)
        succeeded &= TYPED(gemm)(block.count, filters, window, (Matrix){rows, window, false},
                                 (Matrix){weight, window, true}, false, output, all_filters);
      else
        succeeded &= TYPED(gemm)(filters, window, block.count, (Matrix){output, all_filters, true},
                                 (Matrix){rows, window, false}, block.first > begin,
                                 (REAL *)partial->data + part * partial->stride[0] + weight_offset, window);
    }
  }
  return succeeded;
}
