# The engine's tests, which need no PostgreSQL. mk/engine.mk includes this.
#
#   DEVICE=cpu|gpu
#   ENGINE_TESTS=text     only the tests whose names contain it
#   ENGINE_WRAPPER=...    a command that runs the engine; makes the tests fewer and smaller
#   ENGINE_PROCESSES=N    test processes, each with its own engine; by default one a core, up to 12
#   ENGINE_VERBOSE=1      a line for each test that passes, too

DEVICE ?= cpu
ENGINE_TEST := $(ENGINE_BUILD)/engine-test
ENGINE_TEST_OBJECTS := $(patsubst $(ROOT)/%,$(ENGINE_BUILD)/%.o, \
	$(wildcard $(ROOT)/test/engine/*.c $(ROOT)/src/common/*.c))

.PHONY: engine-test engine-test-build
engine-test-build: $(ENGINE) $(ENGINE_TEST)

engine-test: engine-test-build
	$(ENGINE_TEST) --engine $(ENGINE) --device $(DEVICE) $(if $(ENGINE_VERBOSE),--verbose) \
		$(if $(ENGINE_WRAPPER),--wrapper '$(ENGINE_WRAPPER)') \
		$(if $(ENGINE_PROCESSES),--processes $(ENGINE_PROCESSES)) \
		$(if $(ENGINE_TESTS),--only '$(ENGINE_TESTS)')

$(ENGINE_TEST): $(ENGINE_TEST_OBJECTS)
	$(ENGINE_CC) $(ENGINE_CFLAGS) -o $@ $^ -lm

-include $(ENGINE_TEST_OBJECTS:.o=.d)
