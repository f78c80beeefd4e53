#pragma once

#include "core/tensor.h"

// A file's numbers or text, on the host. Text is a uint8 vector of strings that each end with a NUL.
typedef enum { VALUE_NUMBERS, VALUE_STRING, VALUE_STRINGS, VALUE_OTHER } ValueKind;

// NULL entries are empty strings.
Status value_from_strings(char *const *strings, size_t count, Tensor *out);

// A row ends at its width or at its first NUL.
Status value_from_rows(const char *rows, size_t count, size_t width, Tensor *out);

// Called for each name in a listing; `kind` says what it names.
typedef void NameVisitor(void *context, const char *name, const char *kind);
