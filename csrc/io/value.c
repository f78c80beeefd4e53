#include "io/value.h"

Status value_from_strings(char *const *strings, size_t count, Tensor *out) {
  size_t bytes = count;
  for (size_t i = 0; i < count; i++) bytes += strings[i] ? strlen(strings[i]) : 0;
  TRY(tensor_create(out, host_device(), UINT8, SIZES((int64_t)bytes)));
  char *next = out->data;
  for (size_t i = 0; i < count; i++) next = stpcpy(next, strings[i] ? strings[i] : "") + 1;
  return STATUS_OK;
}
