#include "core/chunk_cpu.h"
#include "core/keyed_sort.h"
#include "nn/sort.h"

// Up to this many of the best are simply kept in order.
enum { FEW = 10 };

// Gives how many are then held. There is room for one more than `keep`.
INLINE int64_t insert(Keyed *entries, int64_t held, int64_t keep, Keyed entry) {
  int64_t place = held;
  for (; place > 0 && entries[place - 1].key > entry.key; place--) entries[place] = entries[place - 1];
  entries[place] = entry;
  return MIN(held + 1, keep);
}

// Whenever `entries` fills, only its best `keep` stay, and the worst of those then bars most of what follows.
static void best_of_row(const Walk *walk, int64_t start, int64_t length, bool largest, int64_t keep, int64_t room,
                        Keyed *entries) {
  const DType dtype = dtype_widest(walk->dtype);
  const uint64_t flip = largest ? UINT64_MAX : 0;
  uint64_t bar = UINT64_MAX;
  int64_t held = 0;
  for (int64_t first = 0; first < length; first += CHUNK) {
    const int64_t count = MIN(CHUNK, length - first);
    Chunk buffer;
    uint64_t keys[CHUNK];
    const void *values = chunk_read(walk, start + first, count, dtype, &buffer);
    if (dtype == FLOAT64)
      for (int64_t i = 0; i < count; i++) keys[i] = key_of_double(((const double *)values)[i]) ^ flip;
    else
      for (int64_t i = 0; i < count; i++) keys[i] = key_of_integer(((const int64_t *)values)[i]) ^ flip;
    for (int64_t i = 0; i < count; i++) {
      if (keys[i] > bar) continue;
      if (keep <= FEW) {
        held = insert(entries, held, keep, (Keyed){keys[i], (uint32_t)(first + i)});
        if (held == keep) bar = entries[keep - 1].key - (entries[keep - 1].key > 0);
        continue;
      }
      if (held == room) {
        keyed_sort(entries, held, entries + room);
        held = keep;
        bar = entries[keep - 1].key;
      }
      entries[held++] = (Keyed){keys[i], (uint32_t)(first + i)};
    }
  }
  if (keep > FEW) keyed_sort(entries, held, entries + room);
}

static void sort_rows(const Tensor *source, bool largest, const Tensor *scratch, Tensor *out) {
  const int64_t length = source->size[source->rank - 1], keep = out->size[out->rank - 1], room = scratch->size[2];
  const Walk walk = walk_over(source);
  const int64_t rows = tensor_count(out) / keep, parts = scratch->size[0];
#pragma omp for nowait
  for (int64_t part = 0; part < parts; part++) {
    Keyed *entries = (Keyed *)scratch->data + 2 * room * part;
    for (int64_t row = rows * part / parts; row < rows * (part + 1) / parts; row++) {
      best_of_row(&walk, row * length, length, largest, keep, room, entries);
      for (int64_t i = 0; i < keep; i++) ((int64_t *)out->data)[row * keep + i] = (int64_t)entries[i].item + 1;
    }
  }
}

static Status top_positions(const Tensor *source, bool largest, Tensor *out) {
  const int64_t length = source->size[source->rank - 1], keep = out->size[out->rank - 1];
  const int64_t rows = tensor_count(out) / keep, room = MIN(length, 2 * keep + 16);
  const int threads = tensor_count(source) > PARALLEL_GRAIN ? (int)MIN(omp_get_max_threads(), rows) : 1;
  TEMPORARY(scratch);
  TRY(tensor_create(&scratch, host_device(), UINT8, SIZES(threads, 2, room, sizeof(Keyed))));
  IN_TEAM(threads, sort_rows(source, largest, &scratch, out))
  return STATUS_OK;
}

const SortKernels FOR_ISA(sort_kernels) = {.top_positions = top_positions};
