#include "image/segment_merge.h"

#include <stdlib.h>

typedef struct {
  Keyed *items;
  int64_t count, room;
} List;

typedef struct {
  int32_t size;
  float limit; // an edge must cost less than this to join the segment
} Segment;

typedef struct {
  const PixelGraph *graph;
  double scale;
  uint32_t from_offset[DIRECTIONS], to_offset[DIRECTIONS];
  int32_t *parents;  // a root is its own
  Segment *segments; // by root
  List late[BANDS];  // edges that were set aside and are needed after all
  List due;          // those of them in the current band, as a heap
  List refused;      // in order of cost
  bool out_of_memory;
} Merge;

static bool append(Merge *merge, List *list, Keyed edge) {
  if (list->count == list->room) {
    const int64_t room = 2 * list->room + 64;
    Keyed *items = realloc(list->items, room * sizeof *items);
    merge->out_of_memory |= !items;
    if (!items) return false;
    *list = (List){items, list->count, room};
  }
  list->items[list->count++] = edge;
  return true;
}

static void heap_push(Merge *merge, Keyed edge) {
  if (!append(merge, &merge->due, edge)) return;
  Keyed *heap = merge->due.items;
  int64_t at = merge->due.count - 1;
  for (; at > 0 && heap[(at - 1) / 2].key > edge.key; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
  heap[at] = edge;
}

static Keyed heap_pop(List *due) {
  Keyed *heap = due->items;
  const Keyed cheapest = heap[0], last = heap[--due->count];
  int64_t at = 0;
  for (int64_t child = 1; child < due->count; at = child, child = 2 * child + 1) {
    child += child + 1 < due->count && heap[child + 1].key < heap[child].key;
    if (heap[child].key >= last.key) break;
    heap[at] = heap[child];
  }
  heap[at] = last;
  return cheapest;
}

// Nearly every root is within two steps, and taking both regardless costs less than a branch that cannot be predicted.
INLINE int32_t root_of(int32_t *parents, int32_t pixel) {
  int32_t below = parents[pixel], root = parents[below];
  while (parents[root] != root) {
    const int32_t above = parents[root];
    parents[below] = above;
    below = root;
    root = above;
  }
  return parents[pixel] = root;
}

INLINE int32_t from_pixel(const Merge *merge, uint32_t edge) {
  return (int32_t)(edge / 4 + merge->from_offset[edge % 4]);
}
INLINE int32_t to_pixel(const Merge *merge, uint32_t edge) {
  return (int32_t)(edge / 4 + merge->to_offset[edge % 4]);
}

INLINE bool ends_differ(Merge *merge, uint32_t edge, int32_t *a, int32_t *b) {
  *a = root_of(merge->parents, from_pixel(merge, edge));
  *b = root_of(merge->parents, to_pixel(merge, edge));
  return *a != *b;
}

INLINE Segment *join(Merge *merge, int32_t a, int32_t b) {
  Segment *segments = merge->segments;
  const int32_t larger = a ^ ((a ^ b) & -(segments[a].size < segments[b].size)), smaller = a ^ b ^ larger;
  segments[larger].size = segments[a].size + segments[b].size;
  merge->parents[smaller] = larger;
  return &segments[larger];
}

// Any edge nearby may have been set aside on the strength of the refused one.
static void refuse(Merge *merge, Keyed refused) {
  const PixelGraph *graph = merge->graph;
  const int64_t y = refused.item / 4 / (uint32_t)graph->width, x = refused.item / 4 - y * graph->width;
  append(merge, &merge->refused, refused);
  for (int64_t row = MAX(y - 1, 0); row <= MIN(y + 1, graph->height - 1); row++) {
    for (int64_t column = MAX(x - 1, 0); column <= MIN(x + 1, graph->width - 1); column++) {
      const int64_t owner = row * graph->width + column;
      for (unsigned bits = graph->set_aside[owner]; bits; bits &= bits - 1) {
        const int direction = __builtin_ctz(bits);
        int32_t a = 0, b = 0;
        if (!ends_differ(merge, 4 * owner + direction, &a, &b)) continue;
        const Keyed edge = {bits_of_double(edge_cost(graph, row, column, direction)), 4 * owner + direction};
        if (band_of(edge.key) <= band_of(refused.key))
          heap_push(merge, edge);
        else
          append(merge, &merge->late[band_of(edge.key)], edge);
      }
      graph->set_aside[owner] = 0;
    }
  }
}

INLINE void consider(Merge *merge, Keyed edge) {
  int32_t a = 0, b = 0;
  if (!ends_differ(merge, edge.item, &a, &b)) return;
  double cost = 0;
  const uint64_t bits = edge.key;
  memcpy(&cost, &bits, sizeof cost);
  cost = sqrt(cost);
  if ((cost < merge->segments[a].limit) & (cost < merge->segments[b].limit)) {
    Segment *joined = join(merge, a, b);
    joined->limit = (float)(cost + merge->scale / joined->size); // scikit-image rounds it to float too
  } else {
    refuse(merge, edge);
  }
}

enum { FAR_AHEAD = 16, NEAR_AHEAD = 6 };

// Edges come in order of cost, so from all over the image. First fetch their ends' parents, then what those lead to.
INLINE void prefetch(const Merge *merge, uint32_t far, uint32_t near) {
  __builtin_prefetch(&merge->parents[from_pixel(merge, far)]);
  __builtin_prefetch(&merge->parents[to_pixel(merge, far)]);
  const int32_t a = merge->parents[from_pixel(merge, near)], b = merge->parents[to_pixel(merge, near)];
  __builtin_prefetch(&merge->parents[a]);
  __builtin_prefetch(&merge->parents[b]);
  __builtin_prefetch(&merge->segments[a]);
  __builtin_prefetch(&merge->segments[b]);
}

static void merge_band(Merge *merge, const EdgeQueue *queue, int band) {
  Keyed *next = queue->edges + queue->start[band], *end = queue->edges + queue->start[band + 1];
  keyed_sort(next, end - next, queue->scratch);
  const List *late = &merge->late[band];
  for (int64_t i = 0; i < late->count; i++) {
    int32_t a = 0, b = 0;
    if (ends_differ(merge, late->items[i].item, &a, &b)) heap_push(merge, late->items[i]);
  }
  while (next < end || merge->due.count > 0) {
    if (end - next > FAR_AHEAD) prefetch(merge, next[FAR_AHEAD].item, next[NEAR_AHEAD].item);
    const bool overdue = merge->due.count > 0 && (next == end || merge->due.items[0].key < next->key);
    consider(merge, overdue ? heap_pop(&merge->due) : *next++);
  }
}

static void absorb_small_segments(Merge *merge, int64_t min_size) {
  for (int64_t i = 0; i < merge->refused.count; i++) {
    int32_t a = 0, b = 0;
    if (ends_differ(merge, merge->refused.items[i].item, &a, &b) &&
        MIN(merge->segments[a].size, merge->segments[b].size) < min_size)
      join(merge, a, b);
  }
}

static int32_t number_segments(int32_t *parents, int32_t pixels, int32_t *labels) {
  memset(labels, 0, pixels * sizeof *labels);
  int32_t count = 0;
  for (int32_t pixel = 0; pixel < pixels; pixel++) {
    const int32_t root = root_of(parents, pixel);
    if (labels[root] == 0) labels[root] = ++count;
    labels[pixel] = labels[root];
  }
  return count;
}

Status segment_merge(const PixelGraph *graph, const EdgeQueue *queue, const Segmentation *settings, int32_t *labels,
                     int64_t *count) {
  const int32_t pixels = (int32_t)(graph->height * graph->width);
  TEMPORARY(parents);
  TEMPORARY(segments);
  TRY(tensor_create(&parents, host_device(), INT32, SIZES(pixels)));
  TRY(tensor_create(&segments, host_device(), UINT8, SIZES(pixels, sizeof(Segment))));
  Merge merge = {.graph = graph, .scale = settings->scale / 255, .parents = parents.data, .segments = segments.data};
  for (int direction = 0; direction < DIRECTIONS; direction++) {
    merge.from_offset[direction] = from_row(direction) * graph->width;
    merge.to_offset[direction] = to_row(direction) * graph->width + to_column(direction);
  }
  for (int32_t pixel = 0; pixel < pixels; pixel++) {
    merge.parents[pixel] = pixel;
    merge.segments[pixel] = (Segment){1, (float)merge.scale};
  }
  for (int band = 0; band < BANDS; band++) {
    merge_band(&merge, queue, band);
    free(merge.late[band].items);
  }
  absorb_small_segments(&merge, settings->min_size);
  *count = number_segments(merge.parents, pixels, labels);
  free(merge.due.items);
  free(merge.refused.items);
  return merge.out_of_memory ? FAIL(STATUS_NO_MEMORY, "out of memory in segmentation") : STATUS_OK;
}
