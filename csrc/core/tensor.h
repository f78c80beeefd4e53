// A tensor is a strided view on a counted storage. Axes and positions count from 0 here, and from 1 in messages.
// A function's `out` arrives zeroed and belongs to the caller, who releases it whatever the status.
#pragma once

#include "core/device.h"
#include "core/dtype.h"
#include "core/scalar.h"

enum { MAX_RANK = 8 };

typedef struct {
  const Device *device;
  void *address;
  size_t bytes;
  int64_t references;
  int64_t version; // counts writes in place, so that autograd can notice a changed input
} Storage;

typedef struct {
  Storage *storage; // NULL once released, and in a plain number that stands in for a tensor
  void *data;
  DType dtype;
  int rank;
  int64_t size[MAX_RANK];
  int64_t stride[MAX_RANK]; // in elements; 0 repeats an element and a negative one runs backwards
} Tensor;

// Stands for the two arguments `rank, size`.
#define SIZES(...) COUNT_OF(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})

// Declares a tensor that is released when its block ends.
#define TEMPORARY(name) __attribute__((cleanup(tensor_release))) Tensor name = {.storage = NULL}

EXPORTED Status tensor_create(Tensor *out, const Device *device, DType dtype, int rank, const int64_t *size);
EXPORTED void tensor_share(const Tensor *source, Tensor *out);
EXPORTED void tensor_release(Tensor *tensor);

Status shape_check(int rank, const int64_t *size);
EXPORTED int64_t shape_count(int rank, const int64_t *size);
bool tensor_has_shape(const Tensor *tensor, int rank, const int64_t *size);
EXPORTED bool tensor_is_contiguous(const Tensor *tensor);
void tensor_set_contiguous_strides(Tensor *tensor);

// Checks that `tensor` can be written in place, and counts the write.
Status tensor_begin_write(const Tensor *tensor);

// The one device of several tensors; NULL entries and plain numbers are passed over.
Status tensor_common_device(int count, const Tensor *const *tensors, const Device **device);

// Refuses a tensor that is not on the host, for work that has no other kernels.
Status tensor_require_host(const Tensor *tensor, const char *work);

size_t tensor_live_bytes(void);
size_t tensor_peak_bytes(void);

typedef struct {
  char text[MAX_RANK * 24];
} ShapeText;

EXPORTED ShapeText shape_text(int rank, const int64_t *size);
#define SHAPE_OF(tensor) (shape_text((tensor)->rank, (tensor)->size).text)

static inline int64_t tensor_count(const Tensor *tensor) {
  return shape_count(tensor->rank, tensor->size);
}
static inline const Device *tensor_device(const Tensor *tensor) {
  return tensor->storage->device;
}

static inline bool tensor_same_shape(const Tensor *a, const Tensor *b) {
  return tensor_has_shape(a, b->rank, b->size);
}

static inline Status tensor_create_like(Tensor *out, const Tensor *model, DType dtype) {
  return tensor_create(out, tensor_device(model), dtype, model->rank, model->size);
}

// A tensor seen as outer x length x inner, where length spans the axes from `first` to `last`.
typedef struct {
  int64_t outer, length, inner;
} Fold;

EXPORTED Fold tensor_fold(const Tensor *tensor, int first, int last);
