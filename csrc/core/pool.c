#include "core/pool.h"

#include "core/scalar.h"

#include <stdlib.h>

enum { BLOCK_UNIT = 256, SEGMENT_UNIT = 2 << 20, SMALLEST_SEGMENT = 64 << 20 };

struct PoolBlock {
  PoolBlock *next;
  char *address;
  size_t bytes;
  bool taken, starts_segment;
};

static size_t round_up(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

static bool ends_segment(const PoolBlock *block) {
  return !block->next || block->next->starts_segment;
}

void pool_trim(Pool *pool) {
  for (PoolBlock **link = &pool->blocks; *link && !pool->pinned;) {
    PoolBlock *block = *link;
    if (block->taken || !block->starts_segment || !ends_segment(block)) {
      link = &block->next;
      continue;
    }
    *link = block->next;
    pool->give_back(block->address, block->bytes);
    pool->reserved_bytes -= block->bytes;
    free(block);
  }
}

static PoolBlock *add_segment(Pool *pool, size_t bytes) {
  // Every unused segment has just proved too small, so keeping them would only raise the peak.
  pool_trim(pool);
  if (!pool->exact) bytes = round_up(MAX(bytes, (size_t)SMALLEST_SEGMENT), SEGMENT_UNIT);
  PoolBlock *block = malloc(sizeof *block);
  char *address = block ? pool->reserve(bytes) : NULL;
  if (!address) {
    free(block);
    return NULL;
  }
  *block = (PoolBlock){.next = pool->blocks, .address = address, .bytes = bytes, .starts_segment = true};
  pool->blocks = block;
  pool->reserved_bytes += bytes;
  pool->reservations++;
  return block;
}

void *pool_take(Pool *pool, size_t bytes) {
  bytes = round_up(MAX(bytes, 1), pool->exact ? 1 : BLOCK_UNIT);
  PoolBlock *best = NULL;
  for (PoolBlock *block = pool->blocks; block && !pool->exact; block = block->next)
    if (!block->taken && block->bytes >= bytes && (!best || block->bytes < best->bytes)) best = block;
  if (!best) best = add_segment(pool, bytes);
  if (!best) return NULL;
  PoolBlock *rest = best->bytes > bytes ? malloc(sizeof *rest) : NULL;
  if (rest) {
    *rest = (PoolBlock){.next = best->next, .address = best->address + bytes, .bytes = best->bytes - bytes};
    best->next = rest;
    best->bytes = bytes;
  }
  best->taken = true;
  return best->address;
}

static void absorb_next(PoolBlock *block) {
  PoolBlock *next = block->next;
  if (block->taken || ends_segment(block) || next->taken) return;
  block->bytes += next->bytes;
  block->next = next->next;
  free(next);
}

bool pool_return(Pool *pool, const void *address) {
  PoolBlock *previous = NULL, *block = pool->blocks;
  while (block && block->address != address) {
    previous = block;
    block = block->next;
  }
  if (!block) return false;
  block->taken = false;
  absorb_next(block);
  if (previous) absorb_next(previous);
  return true;
}
