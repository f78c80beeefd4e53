#include "nn/matmul.h"

#include "core/view.h"
#include "nn/elementwise.h"

// Gives `source` as batch x rows x columns in a layout that a BLAS takes, copying only if it must.
static Status as_matrices(const Tensor *source, DType dtype, int rank, const int64_t *result, Tensor *out) {
  int64_t size[MAX_RANK];
  memcpy(size, result, sizeof size);
  const int64_t rows = size[rank - 2] = source->size[source->rank - 2];
  const int64_t columns = size[rank - 1] = source->size[source->rank - 1];
  const int64_t batch = shape_count(rank - 2, size);
  TEMPORARY(expanded);
  TRY(view_expand(source, rank, size, &expanded));
  if (source->dtype == dtype && view_reshape(&expanded, SIZES(batch, rows, columns), out)) {
    const bool column_major = out->stride[1] == 1 && out->stride[2] >= rows;
    if (out->stride[0] >= 0 && (matrix_is_row_major(out) || column_major)) return STATUS_OK;
    tensor_release(out);
  }
  TEMPORARY(dense);
  TRY(tensor_convert(&expanded, dtype, &dense));
  view_reshape(&dense, SIZES(batch, rows, columns), out);
  return STATUS_OK;
}

Status matmul(const Tensor *a, const Tensor *b, Tensor *out) {
  const Device *device = NULL;
  TRY(tensor_common_device(2, (const Tensor *[]){a, b}, &device));
  REQUIRE(a->rank >= 2 && b->rank >= 2 && a->size[a->rank - 1] == b->size[b->rank - 2],
          "cannot multiply a %s matrix by a %s one", SHAPE_OF(a), SHAPE_OF(b));
  const DType dtype = dtype_promote(a->dtype, b->dtype), working = dtype_working(dtype);
  REQUIRE(dtype_is_float(dtype), "matmul needs floats, not %s; use :to(\"float32\")", dtype_names[dtype]);

  Tensor a_batch = *a, b_batch = *b;
  a_batch.rank -= 2;
  b_batch.rank -= 2;
  int rank = 0;
  int64_t size[MAX_RANK] = {0};
  TRY(shape_broadcast(2, (const Tensor *[]){&a_batch, &b_batch}, &rank, size));
  const int64_t rows = size[rank++] = a->size[a->rank - 2], columns = size[rank++] = b->size[b->rank - 1];
  TEMPORARY(product);
  TRY(tensor_create(&product, device, working, rank, size));
  if (tensor_count(a) == 0 || tensor_count(b) == 0) {
    TRY(tensor_fill(&product, 0));
  } else {
    TEMPORARY(left);
    TEMPORARY(right);
    TEMPORARY(stacked);
    TRY(as_matrices(a, working, rank, size, &left));
    TRY(as_matrices(b, working, rank, size, &right));
    view_reshape(&product, SIZES(left.size[0], rows, columns), &stacked);
    TRY(device->matmul->multiply(&left, &right, &stacked));
  }
  return tensor_dense(&product, dtype, out);
}
