# The programs of the fault tests. mk/engine.mk includes this.
#
#   staged/gpujoin-engine   the engine's own objects, with stages.c, blunt.c and trap.cu around some calls
#   mock/gpujoin-engine     the same, with mock_gpu.c and mock_hash.c in place of cuda/
#   fill-gpu                takes all of a GPU's memory
#   other-machine.so        preloaded, shows a server other control groups and devices

FAULTS := $(ENGINE_BUILD)/test/faults
FAULTS_WRAPPED := gj_wire_listen gj_job_put gj_run_phase gj_run_publish gj_run_fetch \
	gj_plan_choose gj_gpu_pays gj_gpu_hash_drain gj_offload_finish fallocate \
	gj_check_gpu gj_gpu_rates gj_gpu_build gj_gpu_probe
FAULTS_CUDA_WRAPPED := cudaDeviceSynchronize cudaStreamSynchronize cudaMallocAsync \
	cudaMemsetAsync cudaMemcpyAsync cudaLaunchKernel cudaDeviceGetAttribute
FAULTS_STAGES := $(FAULTS)/stages.c.o $(FAULTS)/blunt.c.o
FAULTS_ABSENT := $(ABSENT_SOURCES:$(ROOT)/%=$(ENGINE_BUILD)/%.o)
FAULTS_LINK = $(ENGINE_CC) $(ENGINE_CFLAGS) $(FAULTS_WRAPPED:%=-Wl,--wrap=%) -o $@ $^

$(ENGINE_BUILD)/cuda/%: NVCC_FLAGS += $(if $(SMALL_CARD),-include $(ROOT)/test/faults/small_card.cuh)

.PHONY: engine-faults-install
engine-faults-install: $(FAULTS)/staged $(FAULTS)/mock $(FAULTS)/other-machine.so \
		$(if $(NVCC),$(FAULTS)/fill-gpu)
	install -D $(FAULTS)/staged $(DESTDIR)/staged/gpujoin-engine
	install -D $(FAULTS)/mock $(DESTDIR)/mock/gpujoin-engine
	install $(FAULTS)/other-machine.so $(DESTDIR)
	$(if $(NVCC),install $(FAULTS)/fill-gpu $(DESTDIR))

$(FAULTS)/staged: $(ENGINE_OBJECTS) $(FAULTS_STAGES) $(if $(NVCC),$(FAULTS)/trap.cu.o)
	$(FAULTS_LINK) $(FAULTS_CUDA_WRAPPED:%=-Wl,--wrap=%) $(ENGINE_LIBS)

# absent.c gives whatever the mock, which comes first, does not.
$(FAULTS)/mock: $(FAULTS)/mock_gpu.c.o $(FAULTS)/mock_hash.c.o $(FAULTS_STAGES) \
		$(FAULTS_ABSENT) $(filter-out %.cu.o,$(ENGINE_OBJECTS))
	$(FAULTS_LINK) -Wl,--allow-multiple-definition -lm

$(FAULTS)/fill-gpu: $(FAULTS)/fill_gpu.cu.o
	$(ENGINE_CC) $(ENGINE_CFLAGS) -o $@ $^ $(ENGINE_LIBS)

$(FAULTS)/other-machine.so: $(ROOT)/test/faults/other_machine.c
	@mkdir -p $(@D)
	$(ENGINE_CC) -D_GNU_SOURCE -Wall -shared -fPIC -o $@ $< -ldl

-include $(wildcard $(FAULTS)/*.d $(FAULTS_ABSENT:.o=.d))
