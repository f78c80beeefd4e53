// Keeps a device's large blocks for reuse, so that a steady loop asks the system for no memory.
// Its records live on the host, so it serves any device. Only the interpreter's thread may call it.
#pragma once

#include "core/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct PoolBlock PoolBlock;

typedef struct {
  void *(*reserve)(size_t bytes);
  void (*give_back)(void *address, size_t bytes);
  bool exact;        // gives each block a segment of its own, so that a memory checker sees its ends
  bool pinned;       // keeps unused segments, to which a recorded graph still refers
  PoolBlock *blocks; // the blocks of one segment are consecutive, in address order
  size_t reserved_bytes;
  int64_t reservations;
} Pool;

EXPORTED void *pool_take(Pool *pool, size_t bytes);         // NULL when the system refuses
EXPORTED bool pool_return(Pool *pool, const void *address); // false if the block is another pool's
EXPORTED void pool_trim(Pool *pool);                        // gives back every segment that is wholly unused
