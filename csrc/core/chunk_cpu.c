#include "core/chunk_cpu.h"

Walk walk_over(const Tensor *tensor) {
  Walk walk = {.data = tensor->data, .dtype = tensor->dtype, .size = {1}, .stride = {1}};
  for (int axis = 0; axis < tensor->rank; axis++) {
    const int64_t size = tensor->size[axis], stride = tensor->stride[axis];
    if (size == 1) continue;
    if (walk.rank > 0 && walk.stride[walk.rank - 1] == stride * size)
      walk.size[walk.rank - 1] *= size;
    else
      walk.size[walk.rank++] = size;
    walk.stride[walk.rank - 1] = stride;
  }
  walk.rank = MAX(walk.rank, 1);
  return walk;
}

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

#define SATURATED(low, high) (x != x ? 0 : x <= (double)(low) ? (low) : x >= (double)(high) ? (high) : (int64_t)x)
#define SATURATED_SMALL(low, high) (int32_t)(x > (low) ? (x < (high) ? x : (high)) : x != x ? 0 : (low))
#define WRAPPED(low, high) x

#define WIDEN_TO(To)                      \
  switch (from) {                         \
  case BOOL:                              \
  case UINT8: CONVERT(uint8_t, To, x);    \
  case INT8: CONVERT(int8_t, To, (int)x); \
  case UINT16: CONVERT(uint16_t, To, x);  \
  case INT16: CONVERT(int16_t, To, x);    \
  default: CONVERT(int32_t, To, x);       \
  }

#define NARROW_FROM(From, SMALL, LARGE)                                \
  switch (to) {                                                        \
  case BOOL: CONVERT(From, uint8_t, x != 0);                           \
  case UINT8: CONVERT(From, uint8_t, SMALL(0, UINT8_MAX));             \
  case INT8: CONVERT(From, int8_t, SMALL(INT8_MIN, INT8_MAX));         \
  case UINT16: CONVERT(From, uint16_t, SMALL(0, UINT16_MAX));          \
  case INT16: CONVERT(From, int16_t, SMALL(INT16_MIN, INT16_MAX));     \
  case INT32: CONVERT(From, int32_t, LARGE(INT32_MIN, INT32_MAX));     \
  case INT64: CONVERT(From, int64_t, LARGE(INT64_MIN, INT64_MAX));     \
  case BFLOAT16: CONVERT(From, bfloat16, bfloat16_of_float((float)x)); \
  case FLOAT32: CONVERT(From, float, x);                               \
  default: CONVERT(From, double, x);                                   \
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

const void *chunk_read(const Walk *walk, int64_t first, int64_t count, DType dtype, Chunk *buffer) {
  const void *dense = walk_in_place(walk, first, walk->dtype);
  if (dtype == walk->dtype) {
    if (dense) return dense;
    move(walk, first, count, buffer, true);
    return buffer;
  }
  Chunk gathered;
  if (!dense) move(walk, first, count, &gathered, true);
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
