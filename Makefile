BUILD ?= build
PREFIX ?= /usr/local
LUA ?= lua5.4
BINDIR ?= $(PREFIX)/bin
LUADIR ?= $(PREFIX)/share/lua/5.4
LIBDIR ?= $(PREFIX)/lib/lua/5.4
JOBS ?= $(shell nproc)
CFLAGS ?= -g
export NEPHOS_TEST_DATA ?= ../shared/data

MAKEFLAGS += --no-builtin-rules --no-print-directory $(if $(filter 0,$(MAKELEVEL)),--jobs=$(JOBS))

NEPHOS := $(BUILD)/bin/nephos

.PHONY: all module install deps demo test test-sanitized gpu-check bundle lint format bench references clean
.DELETE_ON_ERROR:

all: module $(NEPHOS)

include csrc/module.mk csrc/cuda.mk csrc/mpi.mk $(wildcard spec/fuzz/fuzz.mk)

# CUDA=no and MPI=no leave a plug-in out.
PLUGINS := $(if $(and $(HAVE_CUDA),$(if $(SANITIZE)$(filter no,$(CUDA)),,yes)),$(PLUGIN)) \
  $(if $(filter no,$(MPI)),,$(if $(HAVE_MPI),$(MPI_PLUGIN)))

module: $(MODULE) $(PLUGINS)

# For specs: the kernels under an emulator, and a program that asks cuDNN for plans.
EMULATOR := $(BUILD)/lib/nephos/emulator.so
EMULATED := $(patsubst %,$(BUILD)/emulated/%.o,$(filter-out csrc/nn/cudnn_%,$(CUDA_SOURCES)) $(wildcard spec/cuda/emulator/*.cpp))
PLAN_COUNTER := $(if $(filter $(PLUGIN),$(PLUGINS)),$(BUILD)/bin/count-plans)

$(BUILD)/emulated/%.o: % csrc/module.mk
	@mkdir -p $(@D) && echo "c++ $<" && $(CXX) -std=c++17 $(patsubst -O3,-O1,$(OPTIMISE)) -fwrapv -fPIC -fvisibility=hidden \
	  -Wall -Wno-unknown-pragmas $(WERROR) -Icsrc -Ispec/cuda/emulator -MMD -MP -x c++ -c $< -o $@

$(EMULATOR): $(EMULATED) $(MODULE)
	@echo "link $@" && $(CXX) -shared $(OPTIMISE) $(EMULATED) -L$(@D) -l:native.so -Wl,-rpath,'$$ORIGIN' -o $@

$(BUILD)/bin/count-plans: spec/cuda/count_plans.cu $(BUILD)/objects/nn/cudnn_plan.cu.o
	@mkdir -p $(@D) && echo "nvcc $<" && $(NVCC) $(NVCC_FLAGS) $^ -l:libcudnn.so.9 -o $@

-include $(EMULATED:.o=.d)

$(NEPHOS): lua/bin/launcher.sh Makefile
	@mkdir -p $(@D) && ln -sfnr lua $(BUILD)/lua && sed 's|@LUA@|$(LUA)|' $< > $@ && chmod +x $@

install: module
	install -D -t "$(DESTDIR)$(LIBDIR)/nephos" $(MODULE) $(PLUGINS)
	cd lua && find nephos -name '*.lua' -exec install -D -m 644 {} "$(DESTDIR)$(LUADIR)/{}" \;
	install -D lua/bin/nephos "$(DESTDIR)$(BINDIR)/nephos"

deps:
	@sh .ci/install-packages build

demo: deps
	@$(MAKE) all
	$(NEPHOS) ceilo synth -o $(BUILD)/demo/days --force
	$(NEPHOS) ceilo run $(BUILD)/demo/days -o $(BUILD)/demo/clusters --clusters 8 --epochs 12 --force
	$(NEPHOS) cloud simulate -o $(BUILD)/demo/cloud --force

test: deps
	@$(MAKE) all $(EMULATOR) $(PLAN_COUNTER)
	@CUDA_VISIBLE_DEVICES= NEPHOS_COMMAND="$(abspath $(NEPHOS))" \
	  $(NEPHOS) lua spec/support/run_all.lua $(BUILD)/specs $(JOBS) $(SPECS)

# The sanitizers' run time must load before the interpreter. LD_PRELOAD would also put it into gnuplot and the shell.
LOADER = $(shell readelf --program-headers "$$(command -v $(LUA))" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
RUN_TIMES = $(shell $(CC) -print-file-name=libasan.so):$(shell $(CC) -print-file-name=libstdc++.so)

# gcc 12's leak check misreads the thread-local blocks of loaded modules at some addresses, and then crashes.
test-sanitized: deps
	@ASAN_OPTIONS=intercept_tls_get_addr=0 \
	  LSAN_OPTIONS=suppressions="$(CURDIR)/spec/support/library-leaks.txt":print_suppressions=0 \
	  $(MAKE) test SANITIZE=1 BUILD=$(BUILD)/sanitized LUA="$(LOADER) --preload $(RUN_TIMES) $$(command -v $(LUA))"

gpu-check: all
	sh spec/cuda/gpu-check $(NEPHOS)

bundle: deps
	@sh .ci/install-packages bundle
	@$(MAKE) all
	@sh .ci/make-bundle $(BUILD)

C_FILES := $(wildcard csrc/*/*.[ch] csrc/*/*.inc csrc/*/*.cu csrc/*/*.cuh $(MPI_SOURCE) spec/cuda/*.cu spec/cuda/emulator/*)
LANGUAGE_SERVER := $(BUILD)/tools/bin/lua-language-server

lint: deps
	@sh .ci/install-packages lint
	@test -x $(LANGUAGE_SERVER) || sh .ci/install-language-server $(BUILD)/tools
	luacheck --quiet lua lua/bin/nephos examples spec rockspec/*
	@echo clang-format && clang-format --dry-run --Werror $(C_FILES)
	@$(MAKE) $(SOURCES:%=tidy/%) tidy/$(MPI_SOURCE)
	$(LANGUAGE_SERVER) --check lua --checklevel=Warning --configpath="$(CURDIR)/.luarc.json" --logpath=$(BUILD)/tools/log

tidy/%:
	@echo clang-tidy $* && clang-tidy --quiet $* -- $(LANGUAGE) $(WARNINGS) $(INCLUDES) -DNEPHOS_ISA=baseline 2>/dev/null

format:
	clang-format -i $(C_FILES)

PYTHON ?= $(BUILD)/peers/bin/python

$(BUILD)/peers/bin/python: spec/bench/requirements.txt
	@sh .ci/install-packages peers
	python3 -m venv $(BUILD)/peers && $@ -m pip install --quiet -r $< || { rm -f $@; exit 1; }

bench: deps $(PYTHON)
	@$(MAKE) all
	$(PYTHON) spec/bench/run.py --nephos $(NEPHOS) $(CASES)

references: $(PYTHON)
	for script in spec/reference/make_*.py; do $(PYTHON) $$script || exit; done

clean:
	rm -rf $(BUILD)
