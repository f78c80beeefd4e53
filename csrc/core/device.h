// A device is a table of functions: memory, and one table of kernels for each family of operations.
// Shapes are checked above it, so a kernel may trust its arguments.
#pragma once

#include "core/pool.h"
#include "core/status.h"

#define KERNEL_FAMILIES(X)           \
  X(RandomKernels, random)           \
  X(ElementwiseKernels, elementwise) \
  X(ReduceKernels, reduce)           \
  X(IndexKernels, index)             \
  X(SortKernels, sort)               \
  X(MatmulKernels, matmul)           \
  X(ConvKernels, conv)               \
  X(NormKernels, norm)               \
  X(PoolingKernels, pooling)         \
  X(ContrastiveKernels, contrastive) \
  X(AdamKernels, adam)               \
  X(CropKernels, crop)               \
  X(SegmentKernels, segment)         \
  X(AdvectKernels, advect)           \
  X(MoistKernels, moist)             \
  X(ConfineKernels, confine)         \
  X(ProjectKernels, project)         \
  X(BudgetKernels, budget)           \
  X(RenderKernels, render)           \
  X(DayKernels, day)

typedef struct Device {
  const char *name;
  const char *instructions;
  Pool *pool;
  void *(*allocate)(size_t bytes); // aligned to 64 bytes; NULL when memory has run out
  void (*release)(void *address, size_t bytes);
#define X(Type, family) const struct Type *family;
  KERNEL_FAMILIES(X)
#undef X
} Device;

// Picks the widest instructions that the processor has, or the narrower ones that NEPHOS_ISA names.
Status device_start(void);
const Device *host_device(void);
Status device_find(const char *name, const Device **device);
