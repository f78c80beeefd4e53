#include "core/host_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// AddressSanitizer sees the ends of a block only if malloc made it.
#ifdef NEPHOS_SANITIZE
static const size_t smallest_pooled = SIZE_MAX;
#else
static const size_t smallest_pooled = 64 << 10;
#endif

enum { ALIGNMENT = 64 };

size_t host_memory_size(void) {
  static size_t size;
  if (!size) size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  return size;
}

static void *reserve(size_t bytes) {
  // Linux would promise more than it has and kill the process later; refusing gives an error that can be caught.
  if (host_pool.reserved_bytes + bytes > host_memory_size()) return NULL;
  void *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) return NULL;
  madvise(address, bytes, MADV_HUGEPAGE);
  return address;
}

static void give_back(void *address, size_t bytes) {
  munmap(address, bytes);
}

Pool host_pool = {.reserve = reserve, .give_back = give_back};

// posix_memalign takes several times as long as malloc, which shows in small operations. So a small block is aligned
// by hand, and the byte before it says by how much.
static void *allocate_small(size_t bytes) {
#ifdef NEPHOS_SANITIZE
  void *address = NULL;
  return bytes <= host_memory_size() && posix_memalign(&address, ALIGNMENT, bytes ? bytes : 1) == 0 ? address : NULL;
#else
  unsigned char *block = malloc(bytes + ALIGNMENT);
  if (!block) return NULL;
  const unsigned char shift = ALIGNMENT - (uintptr_t)block % ALIGNMENT;
  block[shift - 1] = shift;
  return block + shift;
#endif
}

static void release_small(unsigned char *address) {
#ifndef NEPHOS_SANITIZE
  address -= address[-1];
#endif
  free(address);
}

void *host_allocate(size_t bytes) {
  return bytes >= smallest_pooled ? pool_take(&host_pool, bytes) : allocate_small(bytes);
}

void host_release(void *address, size_t bytes) {
  if (bytes >= smallest_pooled)
    pool_return(&host_pool, address);
  else
    release_small(address);
}
