// Compiles the file that TYPED_BODY names once for each float type. In it, STORED is an element in memory, REAL the
// type of arithmetic, LOAD and STORE convert between them, and TYPED(name) is this type's copy of a function.
// With SKIP_BFLOAT16 there are only the two types for which STORED is REAL.

#define LOAD(value) (value)
#define STORE(value) (value)

#define STORED double
#define REAL double
#define TYPED(name) name##_float64
#include TYPED_BODY
#undef STORED
#undef REAL
#undef TYPED

#define STORED float
#define REAL float
#define TYPED(name) name##_float32
#include TYPED_BODY
#undef STORED
#undef TYPED
#undef LOAD
#undef STORE

#ifndef SKIP_BFLOAT16
#define STORED bfloat16
#define LOAD float_of_bfloat16
#define STORE bfloat16_of_float
#define TYPED(name) name##_bfloat16
#include TYPED_BODY
#undef STORED
#undef TYPED
#undef LOAD
#undef STORE
#endif

#undef REAL
#undef TYPED_BODY
