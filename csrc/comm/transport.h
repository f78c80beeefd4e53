// What a plug-in that joins processes into one job defines. Ranks count from 0 here, and from 1 in Lua and in messages.
// Every rank makes the same calls in the same order. One that waits long for the others sleeps.
#pragma once

#include "core/dtype.h"
#include "core/status.h"

typedef struct {
  int rank, count;
  int local_rank; // among those on this machine
  int cores;      // this rank's allowed cores, over the ranks that share them
} Place;

typedef struct {
  size_t table_size;            // tells a plug-in from another build
  const char *(*library)(void); // its name and version; needs no start
  Status (*start)(Place *place);

  // In place, on float32, float64 or int64. Every rank gets the same bits.
  Status (*sum)(void *values, int count, DType dtype);
  // In place: each rank has filled its own part of `bytes`, and gets the others'.
  Status (*gather)(void *bytes, const int *sizes, const int *offsets);

  // Of the ranks that have failed, this returns on one alone, which gives the cause and ends the job.
  void (*claim_failure)(void);
  // With a status of 0 it waits for the others. With another it ends them all.
  void (*leave)(int status);
} Transport;
