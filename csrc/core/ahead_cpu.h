// Memory that the next piece of work needs. Fetching it bit by bit during a matrix product hides the wait.
#pragma once

#include "core/cpu.h"

enum { CACHE_LINE = 64 };

// Runs of `bytes`, which start `pitch` bytes apart.
typedef struct {
  const char *start;
  int64_t bytes, runs, pitch, done;
} Ahead;

INLINE int64_t ahead_lines(Ahead ahead) {
  return ahead.runs * ceil_div(ahead.bytes, CACHE_LINE);
}

INLINE void ahead_fetch(Ahead *ahead, int64_t lines) {
  for (; lines > 0 && ahead->runs > 0; lines--) {
    __builtin_prefetch(ahead->start + ahead->done, 0, 2);
    ahead->done += CACHE_LINE;
    if (ahead->done >= ahead->bytes)
      *ahead = (Ahead){ahead->start + ahead->pitch, ahead->bytes, ahead->runs - 1, ahead->pitch, 0};
  }
}
