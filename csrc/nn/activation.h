// No activation, ReLU, ReLU6 and leaky ReLU, as one formula that kernels apply to their results.
#pragma once

// It clamps from `low` to `high`. With a leak, `low` is 0, and what lies below is multiplied by the leak instead.
typedef struct {
  float low, high, leak;
} Activation;

#define ACTIVATE(a, y) ((y) < (a).low ? ((a).leak != 0 ? (a).leak * (y) : (a).low) : (y) > (a).high ? (a).high : (y))

// `y` is the value before or after the activation: either tells the slope.
#define ACTIVATION_GRADIENT(a, y, g) \
  ((((y) <= (a).low) | ((y) >= (a).high)) ? ((a).leak != 0 ? (a).leak * (g) : 0) : (g))
