#include "core/walk_cuda.cuh"

extern "C" {
#include "nn/elementwise.h"
}

// A plain number lives on the host, so it travels by value.
template <typename Value> struct Operand {
  Walk walk;
  Value number;

  __device__ Value operator[](int64_t index) const { return walk.data ? read<Value>(walk, index) : number; }
};

template <typename Value> static Operand<Value> operand_of(const Tensor *tensor) {
  if (tensor->storage) return {walk_over(tensor), 0};
  return {Walk{}, load_element<Value>(tensor->data, tensor->dtype, 0)};
}

#define OP_CASE(constant, name, operands, formula) \
  case constant: return (Value)(formula);

template <typename Value> __device__ Value apply(Op op, Value a, Value b, Value c) {
  if constexpr (std::is_floating_point_v<Value>) {
    switch (op) {
    default: break; REAL_OPS(OP_CASE)
    }
  }
  switch (op) {
  default: return 0; ARITHMETIC_OPS(OP_CASE) TEST_OPS(OP_CASE)
  }
}

template <typename Value> static void map_as(Op op, const Tensor *operands, Tensor *out) {
  const int count = op_info[op].operands;
  const Operand<Value> none = {}, a = operand_of<Value>(&operands[0]);
  const Operand<Value> b = count > 1 ? operand_of<Value>(&operands[1]) : none;
  const Operand<Value> c = count > 2 ? operand_of<Value>(&operands[2]) : none;
  const Walk target = walk_over(out);
  for_each(tensor_count(out), [=] __device__(int64_t i) { write(target, i, apply<Value>(op, a[i], b[i], c[i])); });
}

static void map(Op op, DType working, const Tensor *operands, Tensor *out) {
  FOR_WORKING_TYPE(working, map_as)(op, operands, out);
}

template <typename Value> static void copy_as(const Tensor *source, Tensor *out) {
  const Operand<Value> from = operand_of<Value>(source);
  const Walk target = walk_over(out);
  for_each(tensor_count(out), [=] __device__(int64_t i) { write(target, i, from[i]); });
}

static void copy(const Tensor *source, Tensor *out) {
  FOR_WORKING_TYPE(dtype_working(source->dtype), copy_as)(source, out);
}

extern const ElementwiseKernels elementwise_kernels_cuda = {map, copy};
