#include "core/chunk_cpu.h"
#include "nn/elementwise.h"

#define LOOP(Result, constant, operands, formula)                                             \
  case constant:                                                                              \
    for (int64_t i = 0; i < count; i++) {                                                     \
      __attribute__((unused)) const Value a = ((const Value *)in[0])[i],                      \
                                          b = (operands) > 1 ? ((const Value *)in[1])[i] : 0, \
                                          c = (operands) > 2 ? ((const Value *)in[2])[i] : 0; \
      ((Result *)out)[i] = (Result)(formula);                                                 \
    }                                                                                         \
    break;
#define VALUE_LOOP(constant, name, operands, formula) LOOP(Value, constant, operands, formula)
#define TEST_LOOP(constant, name, operands, formula) LOOP(uint8_t, constant, operands, formula)

typedef struct {
  const void *at[MAX_OPERANDS];
} Inputs;

#define DEFINE_APPLY(function, Type, cases)                                       \
  static void function(Op op, Inputs inputs, void *restrict out, int64_t count) { \
    typedef Type Value;                                                           \
    const void *const *in = inputs.at;                                            \
    switch (op) {                                                                 \
    default: break; cases                                                         \
    }                                                                             \
  }

DEFINE_APPLY(apply_float32, float, ARITHMETIC_OPS(VALUE_LOOP) REAL_OPS(VALUE_LOOP) TEST_OPS(TEST_LOOP))
DEFINE_APPLY(apply_float64, double, ARITHMETIC_OPS(VALUE_LOOP) REAL_OPS(VALUE_LOOP) TEST_OPS(TEST_LOOP))
DEFINE_APPLY(apply_int64, int64_t, ARITHMETIC_OPS(VALUE_LOOP) TEST_OPS(TEST_LOOP))

static bool is_constant(const Walk *walk) {
  return walk->rank == 1 && walk->stride[0] == 0;
}

static void map_span(Op op, DType working, const Walk *operands, const Walk *out, int64_t begin, int64_t end) {
  const DType result = op_info[op].gives == GIVES_BOOL ? BOOL : working;
  Chunk buffers[MAX_OPERANDS], results;
  Inputs inputs = {0};
  for (int64_t first = begin; first < end; first += CHUNK) {
    const int64_t count = MIN(CHUNK, end - first);
    for (int i = 0; i < op_info[op].operands; i++)
      if (first == begin || !is_constant(&operands[i]))
        inputs.at[i] = chunk_read(&operands[i], first, count, working, &buffers[i]);
    void *in_place = walk_in_place(out, first, result);
    (working == FLOAT32   ? apply_float32
     : working == FLOAT64 ? apply_float64
                          : apply_int64)(op, inputs, in_place ? in_place : &results, count);
    if (!in_place) chunk_write(out, first, count, result, &results);
  }
}

static void copy_span(const Walk *source, const Walk *out, int64_t begin, int64_t end) {
  const DType carried = source->dtype == out->dtype ? source->dtype : dtype_working(source->dtype);
  Chunk buffer;
  const void *values = NULL;
  for (int64_t first = begin; first < end; first += CHUNK) {
    const int64_t count = MIN(CHUNK, end - first);
    if (first == begin || !is_constant(source)) values = chunk_read(source, first, count, carried, &buffer);
    chunk_write(out, first, count, carried, values);
  }
}

// Even a parallel region that stays on one thread costs more than a small operation.
#define IN_SPANS(count, call)                                                                           \
  if ((count) <= PARALLEL_GRAIN) {                                                                      \
    const int64_t begin = 0, end = (count);                                                             \
    call;                                                                                               \
  } else {                                                                                              \
    _Pragma("omp parallel for") for (int64_t begin = 0; begin < (count); begin += PARALLEL_GRAIN / 2) { \
      const int64_t end = MIN(begin + PARALLEL_GRAIN / 2, (count));                                     \
      call;                                                                                             \
    }                                                                                                   \
  }

static void map(Op op, DType working, const Tensor *operands, Tensor *out) {
  Walk walks[MAX_OPERANDS] = {0};
  for (int i = 0; i < op_info[op].operands; i++) walks[i] = walk_over(&operands[i]);
  const Walk target = walk_over(out);
  const int64_t count = tensor_count(out);
  IN_SPANS(count, map_span(op, working, walks, &target, begin, end))
}

static void copy(const Tensor *source, Tensor *out) {
  const Walk from = walk_over(source), to = walk_over(out);
  const int64_t count = tensor_count(out);
  IN_SPANS(count, copy_span(&from, &to, begin, end))
}

const ElementwiseKernels FOR_ISA(elementwise_kernels) = {.map = map, .copy = copy};
