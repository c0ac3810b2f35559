/*
 * fallback.h
 *		Moving work that the GPU has failed to the CPU.
 *
 * Work on the GPU runs in a GJ_BRANCH_ATTEMPT. Under gpujoin.device = auto, an attempt that has not
 * yet sent a batch out can be done again on the CPU.
 */
#ifndef GPUJOIN_ENGINE_GPU_FALLBACK_H
#define GPUJOIN_ENGINE_GPU_FALLBACK_H

#include "engine/runtime/run_control.h"

/*
 * Opens the GPU for a join, and describes it in *device. If that fails, a join that must use the
 * GPU fails too. Any other notes why it moved to the CPU, unless the machine has no GPU at all.
 */
extern bool gj_fallback_start_gpu(GjRun *run, const GjSpec *spec, GjDeviceInfo *device);

/*
 * Copies from's failure, if any, to to. A GPU index allocates for its probes in its own attempt, so
 * without this a probe during which the index failed would look complete.
 */
extern void gj_fallback_pass_failure(GjRun *from, GjRun *to);

/* Whether the CPU should redo a failed attempt, if allowed. Otherwise any failure becomes run's. */
extern bool gj_fallback_settle(GjRun *run, GjRun *attempt, bool allowed);

/*
 * Calls step, which must send no batch to the client, so that it can be redone however late the GPU
 * fails. In that case spec->device becomes the CPU, and step is called again.
 */
extern void gj_fallback_step(GjRun *run, GjSpec *spec, void (*step)(GjRun *run, void *context),
							 void *context);

#endif
