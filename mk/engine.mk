# gpujoin-engine, which needs nothing from PostgreSQL.
#
#   NVCC=           build for the CPU alone, as happens where there is no nvcc
#   CUDA_ARCHS=...  machine code for these; later cards compile the PTX of the first
#   WERROR=1        warnings are errors
#   SANITIZE=...    passed to -fsanitize
#   SMALL_CARD=1    for tests: any GPU gets the limits of test/faults/small_card.cuh

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
ENGINE_KIND := $(if $(NVCC),cuda$(if $(SMALL_CARD),-small),cpu)$(if $(SANITIZE),-sanitized)
ENGINE_BUILD ?= $(ROOT)/build/engine-$(ENGINE_KIND)
ENGINE := $(ENGINE_BUILD)/gpujoin-engine

ENGINE_CC ?= cc

# GCC 12 can rewrite a loop's addresses as offsets from NULL, then take its stores for unreachable
# and drop the calls of its function. It does not with -fno-delete-null-pointer-checks.
ENGINE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -O3 -g -pthread -ffp-contract=off -fno-math-errno \
	-fno-delete-null-pointer-checks \
	-I$(ROOT)/src -I$(ROOT) -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-Wno-missing-field-initializers \
	$(if $(WERROR),-Werror) $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
ENGINE_LIBS := -lm

# These stand in for cuda/ in a build without it.
ABSENT_SOURCES := $(ROOT)/src/engine/gpu/absent.c $(ROOT)/src/engine/hash/absent.c
ENGINE_SOURCES := $(filter-out $(ABSENT_SOURCES), \
	$(sort $(shell find $(ROOT)/src/common $(ROOT)/src/engine -name '*.c')))

ifeq ($(NVCC),)
ENGINE_SOURCES += $(ABSENT_SOURCES)
else
# Ampere, Ada, Hopper and Blackwell, as far as the toolkit knows them. wgmma needs the target 90a,
# which came with CUDA 12.
CUDA_KNOWN := $(patsubst compute_%,%,$(shell $(NVCC) --list-gpu-arch))
CUDA_HOPPER := $(if $(shell $(NVCC) --version | grep 'release 11'),90,90a)
CUDA_ARCHS ?= $(patsubst 90,$(CUDA_HOPPER),$(filter $(CUDA_KNOWN),80 89 90 100 120))
CUDA_PTX := $(if $(SMALL_CARD),80,$(patsubst %a,%,$(firstword $(CUDA_ARCHS))))
CUDA_LIBDIRS := $(shell $(NVCC) --dryrun -o x x.o 2>&1 | sed -n 's/^.. LIBRARIES=//p')
NVCC_FLAGS := -std=c++17 -O3 -lineinfo --extended-lambda --threads 0 -I$(ROOT)/src -I$(ROOT) \
	$(if $(SMALL_CARD),$(addprefix --gpu-code=sm_,$(CUDA_ARCHS:a=)) -arch=compute_80, \
		$(foreach arch,$(CUDA_ARCHS),-gencode=arch=compute_$(arch),code=sm_$(arch))) \
	-gencode=arch=compute_$(CUDA_PTX),code=compute_$(CUDA_PTX) \
	-Xcompiler -Wall,-Wextra,-Wno-missing-field-initializers,-ffp-contract=off \
	$(if $(WERROR),-Werror all-warnings -Xcompiler -Werror)
ENGINE_SOURCES += $(sort $(shell find $(ROOT)/cuda -name '*.cu'))
ENGINE_LIBS += $(CUDA_LIBDIRS) -lcudart_static -lstdc++ -ldl -lrt
endif

ENGINE_OBJECTS := $(ENGINE_SOURCES:$(ROOT)/%=$(ENGINE_BUILD)/%.o)

.PHONY: engine engine-path
engine: $(ENGINE)

engine-path:
	@echo $(ENGINE)

$(ENGINE): $(ENGINE_OBJECTS)
	$(ENGINE_CC) $(ENGINE_CFLAGS) -o $@ $^ $(ENGINE_LIBS)

$(ENGINE_BUILD)/%.c.o: $(ROOT)/%.c
	@mkdir -p $(@D)
	$(ENGINE_CC) $(ENGINE_CFLAGS) -MMD -MP -c -o $@ $<

$(ENGINE_BUILD)/%.cu.o: $(ROOT)/%.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -c -o $@ $<

-include $(ENGINE_OBJECTS:.o=.d)

-include $(ROOT)/test/engine/engine-test.mk
-include $(ROOT)/test/faults/faults.mk
-include $(ROOT)/bench/probe-rate.mk
