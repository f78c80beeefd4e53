#include "core/cpu.h"
#include "core/device.h"
#include "core/host_memory.h"

#define QUOTE_NOW(name) #name
#define QUOTE(name) QUOTE_NOW(name)

#define X(Type, family) extern const struct Type FOR_ISA(family##_kernels);
KERNEL_FAMILIES(X)
HOST_KERNEL_FAMILIES(X)
#undef X

#define X(Type, family) .family = &FOR_ISA(family##_kernels),
const Device FOR_ISA(cpu) = {.name = "cpu",
                             .instructions = QUOTE(NEPHOS_ISA),
                             .pool = &host_pool,
                             .allocate = host_allocate,
                             .release = host_release,
                             KERNEL_FAMILIES(X) HOST_KERNEL_FAMILIES(X)};
