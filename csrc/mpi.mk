# The MPI plug-in. Like csrc/cuda.mk, it needs only csrc and the built module, so a bundle can run this file alone:
#   make -f csrc/mpi.mk BUILD=.
BUILD ?= build
# Every MPI has this wrapper, and on a cluster it is that of the loaded module.
MPICC ?= mpicc
HAVE_MPI := $(shell echo | $(MPICC) -include mpi.h -E - >/dev/null 2>&1 && echo yes)

MPI_SOURCE := csrc/comm/mpi/transport.c
MPI_PLUGIN := $(BUILD)/lib/nephos/mpi.so

$(MPI_PLUGIN): $(MPI_SOURCE) csrc/comm/transport.h csrc/mpi.mk | $(BUILD)/lib/nephos/native.so
	@echo "mpicc $<" && $(MPICC) -std=c11 -O2 $(WARNINGS) $(CFLAGS) -Icsrc -shared -fPIC -fvisibility=hidden $< \
	  $(LDFLAGS) -L$(@D) -l:native.so -Wl,-rpath,'$$ORIGIN' -o $@

tidy/$(MPI_SOURCE): INCLUDES += $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))
