#include "core/dtype.h"

#include "core/scalar.h"

const char *const dtype_names[DTYPE_COUNT + 1] = {"bool",  "uint8",    "int8",    "uint16",  "int16", "int32",
                                                  "int64", "bfloat16", "float32", "float64", NULL};

DType dtype_promote(DType a, DType b) {
  const DType low = MIN(a, b), high = MAX(a, b);
  if (low == UINT8 && high == INT8) return INT16;
  if ((low == INT8 && high == UINT16) || (low == UINT16 && high == INT16)) return INT32;
  return high;
}
