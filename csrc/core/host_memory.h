#pragma once

#include "core/pool.h"

extern Pool host_pool;

size_t host_memory_size(void);
void *host_allocate(size_t bytes);
void host_release(void *address, size_t bytes);
