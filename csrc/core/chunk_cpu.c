#include "core/chunk_cpu.h"

INLINE void move_run(char *spread, int64_t stride, char *dense, int64_t count, int64_t width, bool gathering) {
  if (stride == 1 && count > 8) {
    memcpy(gathering ? dense : spread, gathering ? spread : dense, count * width);
  } else if (stride == 0 && gathering) {
    char value[sizeof(int64_t)];
    memcpy(value, spread, width);
    for (int64_t i = 0; i < count; i++) memcpy(dense + i * width, value, width);
  } else if (gathering) {
    for (int64_t i = 0; i < count; i++) memcpy(dense + i * width, spread + i * stride * width, width);
  } else {
    for (int64_t i = 0; i < count; i++) memcpy(spread + i * stride * width, dense + i * width, width);
  }
}

INLINE void move_elements(const Walk *walk, int64_t first, int64_t count, char *dense, int64_t width, bool gathering) {
  const int last = walk->rank - 1;
  int64_t position[MAX_RANK] = {0}, offset = 0;
  for (int axis = last; axis >= 0 && first > 0; axis--) {
    position[axis] = first % walk->size[axis];
    first /= walk->size[axis];
    offset += position[axis] * walk->stride[axis];
  }
  while (count > 0) {
    const int64_t run = MIN(count, walk->size[last] - position[last]);
    move_run(walk->data + offset * width, walk->stride[last], dense, run, width, gathering);
    dense += run * width;
    count -= run;
    position[last] += run;
    offset += run * walk->stride[last];
    for (int axis = last; axis > 0 && position[axis] == walk->size[axis]; axis--) {
      offset += walk->stride[axis - 1] - position[axis] * walk->stride[axis];
      position[axis] = 0;
      position[axis - 1]++;
    }
  }
}

INLINE void move(const Walk *walk, int64_t first, int64_t count, void *dense, bool gathering) {
  switch (dtype_size(walk->dtype)) {
  case 1: move_elements(walk, first, count, dense, 1, gathering); break;
  case 2: move_elements(walk, first, count, dense, 2, gathering); break;
  case 4: move_elements(walk, first, count, dense, 4, gathering); break;
  default: move_elements(walk, first, count, dense, 8, gathering); break;
  }
}

#define CONVERT(From, To, formula)            \
  for (int64_t i = 0; i < count; i++) {       \
    const From x = ((const From *)source)[i]; \
    ((To *)target)[i] = (To)(formula);        \
  }                                           \
  break

#define WIDEN_TO(To)                      \
  switch (from) {                         \
  case BOOL:                              \
  case UINT8: CONVERT(uint8_t, To, x);    \
  case INT8: CONVERT(int8_t, To, (int)x); \
  case UINT16: CONVERT(uint16_t, To, x);  \
  case INT16: CONVERT(int16_t, To, x);    \
  default: CONVERT(int32_t, To, x);       \
  }

#define NARROW_CASE(dtype, To, formula) \
  case dtype:                           \
    CONVERT(Working, To, formula);

#define NARROW_FROM(From, SMALL, LARGE)                   \
  typedef From Working;                                   \
  switch (to) {                                           \
  default: break; STORED_FORMS(NARROW_CASE, SMALL, LARGE) \
  }

// One of the two types is a working type.
static void convert(DType from, const void *restrict source, DType to, void *restrict target, int64_t count) {
  if (from == FLOAT32) {
    NARROW_FROM(float, SATURATED_SMALL, SATURATED)
  } else if (from == FLOAT64) {
    NARROW_FROM(double, SATURATED_SMALL, SATURATED)
  } else if (from == INT64) {
    NARROW_FROM(int64_t, WRAPPED, WRAPPED)
  } else if (from == BFLOAT16) {
    float widened[CHUNK];
    float *floats = to == FLOAT32 ? target : widened;
    for (int64_t i = 0; i < count; i++) floats[i] = float_of_bfloat16(((const bfloat16 *)source)[i]);
    if (to != FLOAT32) convert(FLOAT32, floats, to, target, count);
  } else if (to == FLOAT32) {
    WIDEN_TO(float)
  } else if (to == FLOAT64) {
    WIDEN_TO(double)
  } else {
    WIDEN_TO(int64_t)
  }
}

// A short row that is broadcast, such as a bias, is gathered once and then doubled.
static void gather(const Walk *walk, int64_t first, int64_t count, void *dense) {
  const int64_t period = walk->rank == 2 && walk->stride[0] == 0 ? MIN(walk->size[1], count) : count;
  const int64_t width = dtype_size(walk->dtype);
  move(walk, first, period, dense, true);
  for (int64_t done = period; done < count; done *= 2)
    memcpy((char *)dense + done * width, dense, MIN(done, count - done) * width);
}

const void *chunk_read(const Walk *walk, int64_t first, int64_t count, DType dtype, Chunk *buffer) {
  const void *dense = walk_in_place(walk, first, walk->dtype);
  if (dtype == walk->dtype) {
    if (dense) return dense;
    gather(walk, first, count, buffer);
    return buffer;
  }
  Chunk gathered;
  if (!dense) gather(walk, first, count, &gathered);
  convert(walk->dtype, dense ? dense : &gathered, dtype, buffer, count);
  return buffer;
}

void chunk_write(const Walk *walk, int64_t first, int64_t count, DType dtype, const void *values) {
  Chunk converted;
  void *dense = walk_in_place(walk, first, walk->dtype);
  if (dtype != walk->dtype) {
    convert(dtype, values, walk->dtype, dense ? dense : &converted, count);
    if (dense) return;
    values = &converted;
  }
  move(walk, first, count, (void *)values, false);
}
