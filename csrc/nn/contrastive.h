// The two losses of Contrastive Clustering (Li et al., 2021), each found together with its gradient.
// Of 2n vectors, i and i + n are a pair. The loss is the mean cross-entropy of picking each one's partner from the
// 2n - 1 others, by cosine similarity over a temperature.
#pragma once

#include "core/tensor.h"

// A vector this short has no direction: it is similar to nothing, and gets no gradient.
#define SHORTEST_VECTOR 1e-12
// A cluster's share is at least this inside the logarithm.
#define SMALLEST_SHARE 1e-12

INLINE double inverse_length(double squares) {
  return squares <= SHORTEST_VECTOR * SHORTEST_VECTOR ? 0 : 1 / sqrt(squares);
}

// The entropy term is 2 log M plus this for each of the 2 M shares, and so 0 when they are even.
INLINE double share_term(double share) {
  return share * log(MAX(share, SMALLEST_SHARE));
}
INLINE double share_slope(double share) {
  return log(MAX(share, SMALLEST_SHARE)) + (share >= SMALLEST_SHARE);
}

typedef struct ContrastiveKernels {
  // Overwrites the scalar `loss`, and `gradient` unless it is NULL. `vectors` is contiguous, 2n x length, and of a
  // working type. With `balancing`, each vector is a cluster's probabilities, and the entropy term is added.
  Status (*run)(const Tensor *vectors, double temperature, bool balancing, Tensor *loss, Tensor *gradient);
} ContrastiveKernels;

// The vectors are the rows of a and b or, with `by_cluster`, their columns. `gradient` may be NULL; it is 2n x length.
Status contrastive_loss(const Tensor *a, const Tensor *b, double temperature, bool by_cluster, Tensor *loss,
                        Tensor *gradient);
