// Keeps a device's large blocks for reuse, so that a steady loop asks the system for no memory.
// Its records live on the host, so it serves any device. Only the interpreter's thread may call it.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct PoolBlock PoolBlock;

typedef struct {
  void *(*reserve)(size_t bytes);
  void (*give_back)(void *address, size_t bytes);
  PoolBlock *blocks; // the blocks of one segment are consecutive, in address order
  size_t reserved_bytes;
  int64_t reservations;
} Pool;

void *pool_take(Pool *pool, size_t bytes); // NULL when the system refuses
void pool_return(Pool *pool, const void *address);
void pool_trim(Pool *pool); // gives back every segment that is wholly unused
