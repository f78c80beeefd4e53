#include "io/chunks.h"

#include "nn/elementwise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { PATH_AT, ADDRESS, BYTES, PLACE_COLUMNS };

static size_t bytes_of(const Tensor *values) {
  return tensor_count(values) * dtype_size(values->dtype);
}

Status chunk_compress(const Tensor *values, Tensor *out) {
  TEMPORARY(dense);
  TRY(tensor_dense(values, values->dtype, &dense));
  uLongf length = compressBound(bytes_of(&dense));
  TRY(tensor_create(out, host_device(), UINT8, SIZES((int64_t)length)));
  // Higher levels take twice the time to save a twentieth.
  if (compress2(out->data, &length, dense.data, bytes_of(&dense), Z_BEST_SPEED) != Z_OK)
    return FAIL(STATUS_NO_MEMORY, "out of memory while compressing");
  out->size[0] = (int64_t)length;
  return STATUS_OK;
}

static const int64_t *place_of(const ChunkReading *reading, int64_t row) {
  return (const int64_t *)reading->places.data + row * PLACE_COLUMNS;
}

static const char *path_of(const ChunkReading *reading, int64_t row) {
  return (const char *)reading->paths.data + place_of(reading, row)[PATH_AT];
}

static bool read_chunk(const ChunkReading *reading, int64_t row, int *error) {
  const int64_t *place = place_of(reading, row);
  const size_t wanted = bytes_of(&reading->values) / reading->values.size[0];
  if (place[ADDRESS] < 0 || place[BYTES] <= 0 || (uLong)place[BYTES] > compressBound(wanted)) return false;
  Bytef *packed = malloc(place[BYTES]);
  const int file = packed ? open(path_of(reading, row), O_RDONLY | O_CLOEXEC) : -1;
  const ssize_t count = file >= 0 ? pread(file, packed, place[BYTES], place[ADDRESS]) : -1;
  *error = count < 0 ? errno : 0;
  if (file >= 0) close(file);
  uLongf length = wanted;
  const bool whole = count == place[BYTES] &&
                     uncompress((Bytef *)reading->values.data + row * wanted, &length, packed, count) == Z_OK &&
                     length == wanted;
  free(packed);
  return whole;
}

static void *read_chunks(void *context) {
  ChunkReading *reading = context;
  for (int64_t row = reading->next++; row < reading->places.size[0] && !reading->failed; row = reading->next++) {
    int error = 0;
    if (!read_chunk(reading, row, &error) && atomic_compare_exchange_strong(&reading->failed, &(long long){0}, row + 1))
      reading->error = error;
  }
  return NULL;
}

Status chunks_begin(ChunkReading *reading, int threads) {
  const Tensor *places = &reading->places, *paths = &reading->paths, *values = &reading->values;
  REQUIRE(values->rank > 0 && places->dtype == INT64 && tensor_has_shape(places, SIZES(values->size[0], PLACE_COLUMNS)),
          "each chunk needs a path, an address and a length");
  REQUIRE(tensor_is_contiguous(places) && tensor_is_contiguous(paths) && tensor_is_contiguous(values),
          "chunks need contiguous tensors");
  for (int64_t row = 0; row < places->size[0]; row++) {
    const int64_t at = place_of(reading, row)[PATH_AT], room = (int64_t)bytes_of(paths) - at;
    REQUIRE(at >= 0 && room > 0 && memchr(path_of(reading, row), 0, room), "chunk %ld has no path", (long)row + 1);
  }
  // Whatever no thread takes is read in `chunks_wait`.
  while (reading->threads < MIN(threads, MOST_CHUNK_READERS) &&
         pthread_create(&reading->thread[reading->threads], NULL, read_chunks, reading) == 0)
    reading->threads++;
  return STATUS_OK;
}

static void join_threads(ChunkReading *reading) {
  while (reading->threads > 0) pthread_join(reading->thread[--reading->threads], NULL);
}

Status chunks_wait(ChunkReading *reading) {
  read_chunks(reading);
  join_threads(reading);
  if (!reading->failed) return STATUS_OK;
  return FAIL(STATUS_OUTSIDE, "%s: %s", path_of(reading, reading->failed - 1),
              reading->error ? strerror(reading->error) : "it fails its checksum");
}

void chunks_end(ChunkReading *reading) {
  reading->next = reading->places.size[0];
  join_threads(reading);
  tensor_release(&reading->places);
  tensor_release(&reading->paths);
  tensor_release(&reading->values);
}
