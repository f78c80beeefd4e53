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

#ifdef NEPHOS_SANITIZE
static void *allocate_small(size_t bytes) {
  void *address = NULL;
  return bytes <= host_memory_size() && posix_memalign(&address, ALIGNMENT, bytes ? bytes : 1) == 0 ? address : NULL;
}

static void release_small(void *address, size_t bytes) {
  (void)bytes;
  free(address);
}
#else
// A scope frees many blocks at once, which is the C library's slow case. So some of each size wait for their next use.
enum { SIZE_CLASSES = 11, SPARE_BYTES = 1 << 20 };

static struct {
  void *first; // each begins with the address of the next
  size_t bytes;
} spares[SIZE_CLASSES];

// Blocks are powers of two, from ALIGNMENT up.
static int size_class(size_t bytes) {
  return bytes <= ALIGNMENT ? 0 : 64 - __builtin_clzll((bytes - 1) / ALIGNMENT);
}

static void *allocate_small(size_t bytes) {
  const int class = size_class(bytes);
  void **block = spares[class].first;
  if (!block) return aligned_alloc(ALIGNMENT, (size_t)ALIGNMENT << class);
  spares[class].first = *block;
  spares[class].bytes -= (size_t)ALIGNMENT << class;
  return block;
}

static void release_small(void *address, size_t bytes) {
  const int class = size_class(bytes);
  if (spares[class].bytes >= SPARE_BYTES) {
    free(address);
    return;
  }
  *(void **)address = spares[class].first;
  spares[class].first = address;
  spares[class].bytes += (size_t)ALIGNMENT << class;
}
#endif

void *host_allocate(size_t bytes) {
  return bytes >= smallest_pooled ? pool_take(&host_pool, bytes) : allocate_small(bytes);
}

void host_release(void *address, size_t bytes) {
  if (bytes >= smallest_pooled)
    pool_return(&host_pool, address);
  else
    release_small(address, bytes);
}
