/*
 * gpu.h
 *		The GPU matcher, as the rest of the engine sees it.
 *
 * This is the only way into cuda/. All calls are thread safe, and no exception leaves them.
 * absent.c answers in a build without nvcc.
 */
#ifndef GPUJOIN_GPU_H
#define GPUJOIN_GPU_H

#ifdef __cplusplus
extern "C"
{
#endif

#include "engine/join.h"
#include "engine/run.h"

	/* Describes each GPU, or gives one unusable entry that says why there is none. */
	extern int gj_gpu_list(GjDeviceInfo *list, int room);

	/*
	 * Describes the GPU that joins run on, and returns whether it is usable. The first call creates
	 * the context, which takes a few hundred milliseconds, and other callers wait for it.
	 */
	extern bool gj_gpu_start(GjDeviceInfo *info);

	/* Whether gj_gpu_start() has succeeded. */
	extern bool gj_gpu_ready(void);

	/* Whether a fault has spoiled the context, which only a new process can mend. */
	extern bool gj_gpu_broken(void);

	/* Lets the GPU copy a buffer at full speed, if it is ready. Failure only costs speed. */
	extern void gj_gpu_pin(GjBuffer *buffer);
	extern void gj_gpu_unpin(GjBuffer *buffer);

	/* Gives the device memory that no join is using back to the driver. */
	extern void gj_gpu_trim(void);

	/* Publishes the join's whole result, unless the run is stopped first. The GPU is ready. */
	extern void gj_gpu_join(GjRun *run, const GjJoin *join, const GjPlan *plan);

#ifdef __cplusplus
}
#endif

#endif
