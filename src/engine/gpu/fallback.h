/*
 * fallback.h
 *		Moving work that the GPU has failed to the CPU.
 *
 * Work on the GPU runs in a GJ_BRANCH_ATTEMPT. Under auto, whatever has not yet sent a batch out
 * can be done again.
 */
#ifndef GPUJOIN_ENGINE_GPU_FALLBACK_H
#define GPUJOIN_ENGINE_GPU_FALLBACK_H

#include "engine/runtime/run_control.h"

/*
 * Starts the GPU for a join that is meant for it. If that fails, so does a join that must use it,
 * and any other is told why, unless the machine has no GPU to speak of.
 */
extern bool gj_fallback_start_gpu(GjRun *run, const GjSpec *spec, GjDeviceInfo *device);

/*
 * An index takes memory for its probes in its own name, and stays an attempt for as long as it
 * lives. So after a probe, its failure has to be passed on, or the probe would look complete.
 */
extern void gj_fallback_pass_failure(GjRun *from, GjRun *to);

/* Whether the CPU should take over from an attempt of run. Otherwise any failure becomes run's. */
extern bool gj_fallback_settle(GjRun *run, GjRun *attempt, bool allowed);

/*
 * Does a step that sends no batch to the client, so that however late the GPU fails, it can be done
 * again. From then on, spec names the CPU.
 */
extern void gj_fallback_step(GjRun *run, GjSpec *spec, void (*step)(GjRun *run, void *context),
							 void *context);

#endif
