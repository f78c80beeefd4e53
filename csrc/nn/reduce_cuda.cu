#include "core/walk_cuda.cuh"
#include "nn/reduce_cuda.cuh"

// A thread takes at most this many elements, unless there are already enough threads to fill a GPU.
enum { RUN = 32, PLENTY_OF_THREADS = 1 << 17 };

// Reduces to outer x pieces x inner. A piece takes every `pieces`-th element, so that neighbouring threads read
// neighbouring memory, except that positions need runs in order. `earlier` holds the positions that a stage before
// found.
template <typename Value>
static void reduce_stage(Reduction reduction, const Tensor *source, const Tensor *earlier, Fold fold, int64_t pieces,
                         Tensor *values, Tensor *positions) {
  const Walk from = walk_over(source), to = values ? walk_over(values) : Walk{};
  const int64_t *known = elements<const int64_t>(earlier);
  int64_t *found = elements<int64_t>(positions);
  const int64_t run = ceil_div(fold.length, pieces);
  for_each(fold.outer * pieces * fold.inner, [=] __device__(int64_t index) {
    int64_t outer = index;
    const int64_t column = peel(outer, fold.inner), piece = peel(outer, pieces);
    const int64_t base = outer * fold.length * fold.inner + column;
    const int64_t first = found ? piece * run : piece, end = found ? MIN(first + run, fold.length) : fold.length;
    Value total = first < end ? read<Value>(from, base + first * fold.inner) : reduction == REDUCE_PROD;
    int64_t best = first;
    for (int64_t row = first + (found ? 1 : pieces); row < end; row += found ? 1 : pieces) {
      const Value x = read<Value>(from, base + row * fold.inner);
      if (!found) {
        total = combine(reduction, total, x);
      } else if (DISPLACES(reduction == REDUCE_ARGMAX, x, total)) {
        total = x;
        best = row;
      }
    }
    if (to.data) write(to, index, total);
    if (found) found[index] = known ? known[base + best * fold.inner] : best + 1;
  });
}

static Status reduce_from(Reduction reduction, const Tensor *source, const Tensor *earlier, Fold fold, Tensor *out) {
  const DType dtype = dtype_widest(source->dtype);
  const auto stage = dtype == FLOAT64 ? reduce_stage<double> : reduce_stage<int64_t>;
  const bool positional = reduction >= REDUCE_ARGMAX;
  if (fold.length <= 2 * RUN || tensor_count(out) >= PLENTY_OF_THREADS) {
    stage(reduction, source, earlier, fold, 1, positional ? nullptr : out, positional ? out : nullptr);
    return STATUS_OK;
  }
  const int64_t pieces = ceil_div(fold.length, RUN);
  TEMPORARY(values);
  TEMPORARY(positions);
  TRY(create(&values, dtype, {fold.outer, pieces, fold.inner}));
  if (positional) TRY(tensor_create_like(&positions, &values, INT64));
  stage(reduction, source, earlier, fold, pieces, &values, positional ? &positions : nullptr);
  return reduce_from(reduction, &values, positional ? &positions : nullptr, {fold.outer, pieces, fold.inner}, out);
}

static Status reduce(Reduction reduction, const Tensor *source, Fold fold, Tensor *out) {
  return reduce_from(reduction, source, nullptr, fold, out);
}

// Each run starts from the running sum of the runs before it. With `totals`, it gives only each run's last sum.
template <typename Value>
static void scan_runs(const Tensor *source, Fold fold, const Tensor *before, bool totals, Tensor *out) {
  const Walk from = walk_over(source), to = walk_over(out);
  const Value *carried = elements<const Value>(before);
  const int64_t runs = ceil_div(fold.length, RUN);
  for_each(fold.outer * runs * fold.inner, [=] __device__(int64_t index) {
    int64_t outer = index;
    const int64_t column = peel(outer, fold.inner), run = peel(outer, runs);
    Value sum = carried && run > 0 ? carried[index - fold.inner] : 0;
    for (int64_t row = run * RUN; row < MIN((run + 1) * RUN, fold.length); row++) {
      const int64_t at = (outer * fold.length + row) * fold.inner + column;
      sum += read<Value>(from, at);
      if (!totals) write(to, at, sum);
    }
    if (totals) write(to, index, sum);
  });
}

static Status cumsum(const Tensor *source, Fold fold, Tensor *out) {
  const DType dtype = dtype_widest(source->dtype);
  const auto scan = dtype == FLOAT64 ? scan_runs<double> : scan_runs<int64_t>;
  const int64_t runs = ceil_div(fold.length, RUN);
  TEMPORARY(totals);
  TEMPORARY(before);
  if (runs > 1) {
    TRY(create(&totals, dtype, {fold.outer, runs, fold.inner}));
    TRY(tensor_create_like(&before, &totals, dtype));
    scan(source, fold, nullptr, true, &totals);
    TRY(cumsum(&totals, {fold.outer, runs, fold.inner}, &before));
  }
  scan(source, fold, runs > 1 ? &before : nullptr, false, out);
  return STATUS_OK;
}

extern const ReduceKernels reduce_kernels_cuda = {reduce, cumsum};
