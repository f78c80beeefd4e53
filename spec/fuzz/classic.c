// Any bytes must be refused, or give a layout whose records can all be read.
#define _GNU_SOURCE
#include "io/classic_records.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void read_records(const uint8_t *bytes, size_t size, const ClassicLayout *layout) {
  const int descriptor = memfd_create("classic", 0);
  const ssize_t written = write(descriptor, bytes, size);
  assert(written == (ssize_t)size);
  for (int64_t i = 0; i < layout->variable_count; i++) {
    const ClassicVariable *variable = &layout->variables[i];
    if (!variable->has_records) continue;
    assert(layout->records * variable->bytes <= (int64_t)size);
    uint8_t *values = malloc(layout->records * variable->bytes);
    const Status status = classic_records_read(descriptor, layout, variable, values);
    assert(status == STATUS_OK);
    free(values);
  }
  close(descriptor);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  FILE *file = fmemopen((void *)bytes, size, "rb");
  if (!file) return 0;
  ClassicLayout layout;
  if (classic_layout_read(file, (int64_t)size, &layout) == STATUS_OK && layout.classic)
    read_records(bytes, size, &layout);
  classic_layout_release(&layout);
  fclose(file);
  return 0;
}
