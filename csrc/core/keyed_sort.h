#pragma once

#include <stdint.h>

typedef struct __attribute__((packed, aligned(4))) {
  uint64_t key;
  uint32_t item;
} Keyed;

// A stable sort by ascending key, of fewer than 2^32 entries. `scratch` has room for as many.
void keyed_sort(Keyed *entries, int64_t count, Keyed *scratch);
