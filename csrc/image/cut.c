// Push and relabel (Goldberg and Tarjan, 1988), first in first out. A pixel's preference is a surplus of flow or a
// lack of it, and the mask is what the surplus that cannot be placed still reaches.
#include "image/cut.h"

#include "image/neighbours.h"
#include "nn/elementwise.h"

enum { MOST_PIXELS = 1 << 24 };

typedef struct {
  float room[DIRECTIONS], surplus;
  int32_t level; // never more than the steps to a pixel that lacks flow; the count of pixels where there is no way
} Node;

typedef struct {
  Lattice lattice;
  int32_t count;
  Node *nodes;
  int32_t *queue; // a ring, in which a pixel stands at most once
  int64_t head, tail;
} Network;

static void enqueue(Network *network, int32_t pixel) {
  network->queue[network->tail++ % network->count] = pixel;
}

static int32_t dequeue(Network *network) {
  return network->queue[network->head++ % network->count];
}

static bool connect(Network *network, const float *preference, const float *guide, int64_t channels,
                    const CutCosts *costs) {
  bool finite = true;
  for (int32_t pixel = 0; pixel < network->count; pixel++) {
    Node *node = &network->nodes[pixel];
    *node = (Node){.surplus = preference[pixel]};
    finite &= isfinite(node->surplus) != 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
      const int32_t other = neighbour_of(network->lattice, pixel, direction);
      if (other < 0) continue;
      double squares = 0;
      for (int64_t c = 0; c < channels; c++) {
        const double slope = (guide[pixel * channels + c] - guide[other * channels + c]) / step_length(direction);
        squares += slope * slope / (costs->contrast * costs->contrast * (double)channels);
      }
      node->room[direction] = (float)(costs->smoothness / step_length(direction) * (CUT_FLOOR + 1 / (1 + squares)));
      finite &= isfinite(node->room[direction]) != 0;
    }
  }
  return finite;
}

// Sets each level to the steps along edges with room: from a surplus, or else to a lack.
static void measure_levels(Network *network, bool from_surplus) {
  Node *nodes = network->nodes;
  network->head = network->tail = 0;
  for (int32_t pixel = 0; pixel < network->count; pixel++) {
    const bool start = from_surplus ? nodes[pixel].surplus > 0 : nodes[pixel].surplus < 0;
    nodes[pixel].level = start ? 0 : network->count;
    if (start) enqueue(network, pixel);
  }
  while (network->head < network->tail) {
    const int32_t pixel = dequeue(network);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
      const int32_t other = neighbour_of(network->lattice, pixel, direction);
      if (other < 0 || nodes[other].level < network->count) continue;
      if ((from_surplus ? nodes[pixel].room[direction] : nodes[other].room[direction ^ 1]) <= 0) continue;
      nodes[other].level = nodes[pixel].level + 1;
      enqueue(network, other);
    }
  }
}

// Pushes a pixel's surplus one level down, and raises the pixel if some is left.
static void discharge(Network *network, int32_t pixel) {
  Node *node = &network->nodes[pixel];
  int32_t lowest = network->count - 1;
  for (int direction = 0; direction < DIRECTIONS && node->surplus > 0; direction++) {
    if (node->room[direction] <= 0) continue;
    const int32_t other = neighbour_of(network->lattice, pixel, direction);
    Node *next = &network->nodes[other];
    if (next->level >= node->level) {
      lowest = MIN(lowest, next->level);
      continue;
    }
    const float flow = MIN(node->surplus, node->room[direction]), before = next->surplus;
    node->surplus -= flow, node->room[direction] -= flow;
    next->surplus += flow, next->room[direction ^ 1] += flow;
    if (before <= 0 && next->surplus > 0) enqueue(network, other);
  }
  if (node->surplus <= 0) return;
  node->level = lowest + 1;
  if (node->level < network->count) enqueue(network, pixel);
}

static void place_flow(Network *network) {
  do {
    measure_levels(network, false);
    network->head = network->tail = 0;
    for (int32_t pixel = 0; pixel < network->count; pixel++)
      if (network->nodes[pixel].surplus > 0 && network->nodes[pixel].level < network->count) enqueue(network, pixel);
    // Levels go stale, so they are measured again after about as much work as measuring takes.
    while (network->head < MIN(network->tail, 2L * network->count)) discharge(network, dequeue(network));
  } while (network->head < network->tail);
}

Status image_cut(const Tensor *preference, const Tensor *guide, const CutCosts *costs, Tensor *out) {
  TRY(tensor_require_host(preference, "a cut"));
  TRY(tensor_require_host(guide, "a cut"));
  REQUIRE(guide->rank == 3 && tensor_count(guide) > 0 && tensor_has_shape(preference, 2, guide->size) &&
              tensor_count(preference) <= MOST_PIXELS,
          "a cut needs up to 2^24 preferences as height x width, and a guide with channels too, not %s and %s",
          SHAPE_OF(preference), SHAPE_OF(guide));
  REQUIRE(costs->smoothness >= 0 && costs->contrast > 0,
          "smoothness must be 0 or more and contrast above 0, not %g and %g", costs->smoothness, costs->contrast);
  TEMPORARY(preferences);
  TEMPORARY(colours);
  TEMPORARY(nodes);
  TEMPORARY(queue);
  TRY(tensor_dense(preference, FLOAT32, &preferences));
  TRY(tensor_dense(guide, FLOAT32, &colours));
  TRY(tensor_create(&nodes, host_device(), UINT8, SIZES(tensor_count(preference), sizeof(Node))));
  TRY(tensor_create_like(&queue, preference, INT32));
  TRY(tensor_create_like(out, preference, BOOL));
  Network network = {{guide->size[0], guide->size[1]}, tensor_count(preference), nodes.data, queue.data, 0, 0};
  REQUIRE(connect(&network, preferences.data, colours.data, guide->size[2], costs), "a cut needs finite values");
  place_flow(&network);
  measure_levels(&network, true);
  for (int32_t pixel = 0; pixel < network.count; pixel++)
    ((uint8_t *)out->data)[pixel] = network.nodes[pixel].level < network.count;
  return STATUS_OK;
}
