# The engine's tests, which need no PostgreSQL. mk/engine.mk includes this.
#
#   DEVICE=cpu|gpu
#   ENGINE_TESTS=text     only the tests whose names contain it
#   ENGINE_WRAPPER=...    a command that runs the engine; makes the tests fewer and smaller
#   ENGINE_PROCESSES=N    test processes, each with its own engine; by default one a core, up to 12
#   ENGINE_VERBOSE=1      a line for each test that passes, too
#   FUZZ_FIRST=N FUZZ_EPISODES=N   the seeds of the fuzzer's jobs
#
# engine-asan and engine-tsan run the smaller tests on a CPU engine built with those sanitizers.
# engine-arm64 runs them on one that is built for arm64, under QEMU.

DEVICE ?= cpu
TESTED_ENGINE ?= $(ENGINE)
ENGINE_TEST := $(ENGINE_BUILD)/engine-test
ENGINE_TEST_OBJECTS := $(patsubst $(ROOT)/%,$(ENGINE_BUILD)/%.o, \
	$(wildcard $(ROOT)/test/engine/*.c $(ROOT)/src/common/*.c))

.PHONY: engine-test engine-test-build engine-asan engine-tsan engine-arm64
engine-test-build: $(ENGINE) $(ENGINE_TEST)

engine-test: engine-test-build
	$(ENGINE_TEST) --engine $(TESTED_ENGINE) --device $(DEVICE) $(if $(ENGINE_VERBOSE),--verbose) \
		$(if $(ENGINE_WRAPPER),--wrapper '$(ENGINE_WRAPPER)') \
		$(if $(ENGINE_PROCESSES),--processes $(ENGINE_PROCESSES)) \
		$(if $(FUZZ_FIRST),--fuzz-first $(FUZZ_FIRST)) \
		$(if $(FUZZ_EPISODES),--fuzz-episodes $(FUZZ_EPISODES)) \
		$(if $(ENGINE_TESTS),--only '$(ENGINE_TESTS)')

# Instrumented code takes several times as long to compile at -O3, or with its variables described.
ENGINE_CFLAGS += $(if $(SANITIZE),-O1 -g1)

engine-asan: SANITIZERS = address,undefined
engine-tsan: SANITIZERS = thread
engine-asan engine-tsan:
	$(MAKE) -f $(ROOT)/Makefile engine-test NVCC= SANITIZE=$(SANITIZERS) \
		ENGINE_BUILD=$(ROOT)/build/$@ \
		ENGINE_WRAPPER='env UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1'

engine-arm64:
	$(MAKE) -f $(ROOT)/Makefile engine NVCC= ENGINE_CC=aarch64-linux-gnu-gcc \
		ENGINE_BUILD=$(ROOT)/build/$@
	$(MAKE) -f $(ROOT)/Makefile engine-test NVCC= TESTED_ENGINE=$(ROOT)/build/$@/gpujoin-engine \
		ENGINE_WRAPPER='qemu-aarch64 -L /usr/aarch64-linux-gnu'

$(ENGINE_TEST): $(ENGINE_TEST_OBJECTS)
	$(ENGINE_CC) $(ENGINE_CFLAGS) -o $@ $^ -lm

-include $(ENGINE_TEST_OBJECTS:.o=.d)
