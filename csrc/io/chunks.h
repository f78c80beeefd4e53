// Compressed pieces of files, read by threads of their own while the caller does other work. HDF5 is not thread-safe,
// so its chunks are read by their addresses.
#pragma once

#include "core/tensor.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_CHUNK_READERS = 16 };

// A zlib stream, as HDF5's deflate filter stores it. The stream holds a checksum.
Status chunk_compress(const Tensor *values, Tensor *out);

typedef struct {
  Tensor places; // int64, a row for each chunk: where its path starts in `paths`, its address, and its bytes
  Tensor paths;  // text, with a NUL after each
  Tensor values; // gets a chunk in each entry of its first dimension
  atomic_llong next;
  atomic_llong failed; // a chunk's row from 1, or 0
  int error;           // that chunk's errno, or 0 if it is damaged
  int threads;
  pthread_t thread[MOST_CHUNK_READERS];
} ChunkReading;

// `reading` arrives zeroed but for its tensors. It must stay where it is until `chunks_end`.
Status chunks_begin(ChunkReading *reading, int threads);

// Joins in until every chunk is read.
Status chunks_wait(ChunkReading *reading);

void chunks_end(ChunkReading *reading);
