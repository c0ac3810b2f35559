/*
 * gpu.h
 *		The GPU matcher, as the rest of the engine sees it.
 *
 * This is the only way into cuda/. All calls are thread safe, and no exception leaves them.
 * absent.c answers in a build without nvcc.
 */
#ifndef GPUJOIN_ENGINE_GPU_GPU_H
#define GPUJOIN_ENGINE_GPU_GPU_H

#ifdef __cplusplus
extern "C"
{
#endif

#include "engine/gpu/known_answers.h"
#include "engine/join/backlog.h"
#include "engine/join/ids.h"
#include "engine/join/join.h"
#include "engine/runtime/stall.h"

	/* False in a build without nvcc. */
	extern bool gj_gpu_is_built_in(void);

	/* Describes each GPU, or gives one unusable entry that says why there is none. */
	extern int gj_gpu_list(GjDeviceInfo *list, int room);

	/*
	 * Describes the first GPU that joins run on, and returns whether it is usable. The first call
	 * creates the context and runs gj_check_gpu(), which takes a few hundred milliseconds, and
	 * other callers wait for it.
	 */
	extern bool gj_gpu_start(GjDeviceInfo *info);

	/* Whether that check has shown that the GPUs must not use a technique. */
	extern bool gj_gpu_leaves_out(GjTechnique technique);

	/* Whether gj_gpu_start() has succeeded. */
	extern bool gj_gpu_ready(void);

	/*
	 * After gj_gpu_start(), even one that could not open them: the GPUs that joins may use, which
	 * are those of the first one's capability. They are numbered from 0.
	 */
	extern int gj_gpu_count(void);

	/* The bytes that a join could get now, or 0 if the GPU is not usable. This opens and checks it.
	 */
	extern int64_t gj_gpu_free_bytes(int number);

	/* Makes the first GPU, or another that is open, the one that this thread's later calls use. */
	extern void gj_gpu_select(int number);

	/* Whether a fault has spoiled the context, which only a new process can mend. */
	extern bool gj_gpu_broken(void);

	/* Lets the GPU copy a buffer at full speed, if it is ready. Failure only costs speed. */
	extern void gj_gpu_pin(GjBuffer *buffer);

	/* Gives the device memory that no join is using back to the driver. */
	extern void gj_gpu_trim(void);

	typedef struct GjGpuIndex GjGpuIndex;

	/*
	 * Indexes the join's build side, once the GPU is ready. NULL if the run has stopped. The index
	 * keeps its arguments. rest_plan, a directory, is used only beside a grid for the nearest.
	 */
	extern GjGpuIndex *gj_gpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan,
									const GjPlan *rest_plan);

	/*
	 * Each publishes its results, unless the run is stopped first. The join may differ from the
	 * build's in probe and k, and several may go on at once.
	 */
	extern void gj_gpu_probe(GjRun *run, GjGpuIndex *index, const GjJoin *join);
	extern void gj_gpu_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join,
							   GjBacklog *backlog);

	/* Takes NULL. */
	extern void gj_gpu_free(GjGpuIndex *index);

#ifdef __cplusplus
}
#endif

#endif
