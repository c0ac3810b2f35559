# The programs of bench/probe_rate.py, beside the engine. mk/engine.mk includes this.

PROBE_RATE_OBJECTS := $(patsubst %,$(ENGINE_BUILD)/%.c.o,bench/probe_rate src/common/protocol \
	src/common/wire $(addprefix test/engine/,check client engine))

.PHONY: probe-rate-build
probe-rate-build: $(ENGINE) $(ENGINE_BUILD)/probe-rate $(if $(NVCC),$(ENGINE_BUILD)/link-rate)

$(ENGINE_BUILD)/probe-rate: $(PROBE_RATE_OBJECTS)
	$(ENGINE_CC) $(ENGINE_CFLAGS) -o $@ $^ -lm

$(ENGINE_BUILD)/link-rate: $(ENGINE_BUILD)/bench/link_rate.cu.o $(ENGINE_BUILD)/cuda/runtime/stream.cu.o
	$(ENGINE_CC) $(ENGINE_CFLAGS) -o $@ $^ $(ENGINE_LIBS)

-include $(ENGINE_BUILD)/bench/probe_rate.c.d $(ENGINE_BUILD)/bench/link_rate.cu.d
