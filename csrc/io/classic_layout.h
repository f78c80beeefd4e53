// Where a classic netCDF file (CDF-1, 2 or 5) keeps its values. The library believes any size that a header claims,
// reads what is cut off as zeros, and goes through the whole file for each variable that has records.
#pragma once

#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
  int64_t begin, bytes; // of the first record, if it has records
  int width;            // of a value
  bool has_records;
  char *kept; // its values, once classic_records_read has passed them
} ClassicVariable;

typedef struct {
  bool classic;
  int64_t records, record_bytes, variable_count;
  ClassicVariable *variables; // in the header's order
} ClassicLayout;

// Refuses a classic file unless its header, and every value that the header promises, lie within its `size`.
Status classic_layout_read(FILE *file, int64_t size, ClassicLayout *layout);

// Needed whatever the status was.
void classic_layout_release(const ClassicLayout *layout);
