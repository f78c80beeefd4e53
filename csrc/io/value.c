#include "io/value.h"

Status value_from_strings(char *const *strings, size_t count, Tensor *out) {
  size_t bytes = count;
  for (size_t i = 0; i < count; i++) bytes += strings[i] ? strlen(strings[i]) : 0;
  TRY(tensor_create(out, host_device(), UINT8, SIZES((int64_t)bytes)));
  char *next = out->data;
  for (size_t i = 0; i < count; i++) next = stpcpy(next, strings[i] ? strings[i] : "") + 1;
  return STATUS_OK;
}

Status value_from_rows(const char *rows, size_t count, size_t width, Tensor *out) {
  TRY(tensor_create(out, host_device(), UINT8, SIZES((int64_t)(count * (width + 1)))));
  char *next = out->data;
  for (size_t i = 0; i < count; i++) {
    next = stpncpy(next, rows + i * width, width);
    *next++ = 0;
  }
  out->size[0] = next - (char *)out->data;
  return STATUS_OK;
}
