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

void *host_allocate(size_t bytes) {
  if (bytes >= smallest_pooled) return pool_take(&host_pool, bytes);
  void *address = NULL;
  return bytes <= host_memory_size() && posix_memalign(&address, 64, bytes ? bytes : 1) == 0 ? address : NULL;
}

void host_release(void *address, size_t bytes) {
  if (bytes >= smallest_pooled)
    pool_return(&host_pool, address);
  else
    free(address);
}
