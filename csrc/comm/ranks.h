// The processes of one job. Until `ranks_start`, and in a forked child, a process is a job of its own.
#pragma once

#include "comm/transport.h"
#include "core/tensor.h"

typedef struct {
  int64_t calls, bytes;
  double seconds; // with the waiting for other ranks
} Traffic;

// Loads the plug-in at `path`, and gives the name of its library.
Status ranks_load(const char *path, const char **library);

// Joins the job, which this process leaves as it exits. The plug-in must be loaded.
Status ranks_start(void);

EXPORTED Place ranks_place(void);
Traffic ranks_traffic(void);

// Replaces each tensor by its sum over the ranks, in one exchange. They are contiguous, of one type, and on any device.
Status ranks_sum(int count, const Tensor *const *tensors);

// Every rank's bytes, one after another, and their sizes. Both last until the next exchange.
Status ranks_gather(const char *own, size_t size, const char **bytes, const int **sizes);

void ranks_claim_failure(void);
