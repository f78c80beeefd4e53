// Directions and colours.
#pragma once

#include "core/scalar.h"

typedef struct {
  float x, y, z;
} Vector;

INLINE Vector scaled(Vector a, float factor) {
  return (Vector){a.x * factor, a.y * factor, a.z * factor};
}

INLINE Vector plus_scaled(Vector a, Vector b, float factor) {
  return (Vector){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

INLINE float dot(Vector a, Vector b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

INLINE float length_of(Vector a) {
  return sqrtf(dot(a, a));
}
