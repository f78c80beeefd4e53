#include "core/tensor.h"

#include "core/host_memory.h"

#include <inttypes.h>
#include <stdio.h>

// Far above any memory, and low enough that no offset in bytes overflows.
static const int64_t most_elements = INT64_C(1) << 44;

static size_t live_bytes, peak_bytes;

size_t tensor_live_bytes(void) {
  return live_bytes;
}
size_t tensor_peak_bytes(void) {
  return peak_bytes;
}

ShapeText shape_text(int rank, const int64_t *size) {
  ShapeText shape = {"scalar"};
  for (int axis = 0, used = 0; axis < rank; axis++)
    used += snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64, axis ? "x" : "", size[axis]);
  return shape;
}

Status shape_check(int rank, const int64_t *size) {
  REQUIRE(rank <= MAX_RANK, "a tensor has at most %d dimensions, not %d", MAX_RANK, rank);
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++) {
    REQUIRE(size[axis] >= 0, "the shape %s has a negative size", shape_text(rank, size).text);
    REQUIRE(!__builtin_mul_overflow(count, MAX(size[axis], 1), &count) && count <= most_elements,
            "the shape %s is too large: a tensor has at most 2^44 elements", shape_text(rank, size).text);
  }
  return STATUS_OK;
}

int64_t shape_count(int rank, const int64_t *size) {
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++) count *= size[axis];
  return count;
}

void tensor_set_contiguous_strides(Tensor *tensor) {
  int64_t stride = 1;
  for (int axis = tensor->rank - 1; axis >= 0; axis--) {
    tensor->stride[axis] = stride;
    stride *= MAX(tensor->size[axis], 1);
  }
}

Status tensor_create(Tensor *out, const Device *device, DType dtype, int rank, const int64_t *size) {
  TRY(shape_check(rank, size));
  const size_t bytes = (size_t)shape_count(rank, size) * dtype_size(dtype);
  Storage *storage = host_allocate(sizeof *storage);
  void *address = storage ? device->allocate(bytes) : NULL;
  if (!address) {
    if (storage) host_release(storage, sizeof *storage);
    return FAIL(STATUS_NO_MEMORY,
                "out of memory on %s: a %s %s tensor needs %.1f MB, beside %.1f MB in use; try a smaller batch or size",
                device->name, shape_text(rank, size).text, dtype_names[dtype], (double)bytes / 1e6,
                (double)live_bytes / 1e6);
  }
  *storage = (Storage){.device = device, .address = address, .bytes = bytes, .references = 1};
  *out = (Tensor){.storage = storage, .data = address, .dtype = dtype, .rank = rank};
  for (int axis = 0; axis < rank; axis++) out->size[axis] = size[axis];
  tensor_set_contiguous_strides(out);
  live_bytes += bytes;
  peak_bytes = MAX(peak_bytes, live_bytes);
  return STATUS_OK;
}

void tensor_share(const Tensor *source, Tensor *out) {
  *out = *source;
  if (out->storage) out->storage->references++;
}

void tensor_release(Tensor *tensor) {
  Storage *storage = tensor->storage;
  tensor->storage = NULL;
  tensor->data = NULL;
  if (!storage || --storage->references > 0) return;
  storage->device->release(storage->address, storage->bytes);
  live_bytes -= storage->bytes;
  host_release(storage, sizeof *storage);
}

bool tensor_has_shape(const Tensor *tensor, int rank, const int64_t *size) {
  if (tensor->rank != rank) return false;
  for (int axis = 0; axis < rank; axis++)
    if (tensor->size[axis] != size[axis]) return false;
  return true;
}

bool tensor_is_contiguous(const Tensor *tensor) {
  int64_t expected = 1;
  for (int axis = tensor->rank - 1; axis >= 0; axis--) {
    if (tensor->size[axis] > 1 && tensor->stride[axis] != expected) return tensor_count(tensor) == 0;
    expected *= tensor->size[axis];
  }
  return true;
}

Status tensor_begin_write(const Tensor *tensor) {
  for (int axis = 0; axis < tensor->rank; axis++)
    REQUIRE(tensor->size[axis] <= 1 || tensor->stride[axis] != 0,
            "cannot write to an expanded tensor, whose elements share memory; clone it first");
  tensor->storage->version++;
  return STATUS_OK;
}

Status tensor_common_device(int count, const Tensor *const *tensors, const Device **device) {
  const Device *found = NULL;
  for (int i = 0; i < count; i++) {
    if (!tensors[i] || !tensors[i]->storage) continue;
    const Device *own = tensor_device(tensors[i]);
    REQUIRE(!found || found == own, "one call has tensors on both %s and %s; move them together with :to()",
            found->name, own->name);
    found = own;
  }
  *device = found ? found : host_device();
  return STATUS_OK;
}

Fold tensor_fold(const Tensor *tensor, int first, int last) {
  return (Fold){.outer = shape_count(first, tensor->size),
                .length = shape_count(last - first + 1, tensor->size + first),
                .inner = shape_count(tensor->rank - last - 1, tensor->size + last + 1)};
}

Status tensor_require_host(const Tensor *tensor, const char *work) {
  REQUIRE(tensor_device(tensor) == host_device(), "%s runs only on the CPU; move its input there with :to(\"cpu\")",
          work);
  return STATUS_OK;
}
