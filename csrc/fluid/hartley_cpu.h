// The discrete Hartley transform of any length. It is real, is its own inverse up to the length, and turns a periodic
// second difference into a product.
#pragma once

#include "core/cpu.h"

#define hartley_plan FOR_ISA(hartley_plan)
#define hartley_columns FOR_ISA(hartley_columns)

// Columns are transformed this many at a time.
enum { STRIP = 2 * LANES };

typedef struct {
  int64_t length;
  const float *cosine, *sine; // of -2 pi i / length
} Hartley;

// `room` holds 2 * length floats, and must outlive the plan.
Hartley hartley_plan(int64_t length, float *room);

// In floats.
INLINE int64_t hartley_work_size(int64_t length) {
  return 3 * (length + 4) * STRIP;
}

// Transforms each column of `in` and writes it as a row of `out`. Both pitches must leave room for whole strips, and
// `out` for whole strips of rows. What lies beyond the columns of `in` is ignored.
void hartley_columns(const Hartley *plan, const float *in, int64_t in_pitch, int64_t columns, float *out,
                     int64_t out_pitch, float *work);
