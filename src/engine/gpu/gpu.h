/*
 * gpu.h
 *		The GPU matcher, as the rest of the engine sees it.
 *
 * This and hash/gpu.h are the only ways into cuda/. All calls are thread safe, and no exception
 * leaves them. absent.c answers in a build without nvcc.
 */
#ifndef GPUJOIN_ENGINE_GPU_GPU_H
#define GPUJOIN_ENGINE_GPU_GPU_H

#ifdef __cplusplus
extern "C"
{
#endif

#include "engine/gpu/known_answers.h"
#include "engine/join/backlog.h"
#include "engine/join/condition.h"
#include "engine/join/ids.h"
#include "engine/runtime/gpu_rates.h"
#include "engine/runtime/stall.h"

	/* False in a build without nvcc. */
	extern bool gj_gpu_is_built_in(void);

	/* Describes up to room GPUs, and returns how many. With none, one unusable entry says why. */
	extern int gj_gpu_list(GjDeviceInfo *list, int room);

	/*
	 * Describes the first GPU that joins run on, and returns whether it is usable. The first call
	 * creates the context and runs gj_check_gpu(), which takes a few hundred milliseconds, and
	 * other callers wait for it.
	 */
	extern bool gj_gpu_start(GjDeviceInfo *info);

	/* Whether gj_check_gpu() has shown that the GPUs must not use a technique. */
	extern bool gj_gpu_leaves_out(GjTechnique technique);

	/* Those of the first GPU, once gj_gpu_start() has succeeded. */
	extern GjGpuRates gj_gpu_rates(void);

	/* Whether gj_gpu_start() has succeeded. */
	extern bool gj_gpu_ready(void);

	/*
	 * How many GPUs joins may use: those of the first one's compute capability, numbered from 0. It
	 * is known after gj_gpu_start(), even one that could not open them.
	 */
	extern int gj_gpu_count(void);

	/* Opens and checks a GPU. Returns the bytes that a join could get now, or 0 if unusable. */
	extern int64_t gj_gpu_free_bytes(int number);

	/* Makes the first GPU, or another that is open, the one that this thread's later calls use. */
	extern void gj_gpu_select(int number);

	/* Whether a fault has spoiled the context, which only a new process can mend. */
	extern bool gj_gpu_broken(void);

	/* Pins a buffer, if the GPU is ready, so that it is copied at full speed. It may do nothing. */
	extern void gj_gpu_pin(GjBuffer *buffer);

	/*
	 * Starts to copy a pinned buffer of input to the first GPU, if there is room. The next join
	 * that uploads it takes the positions from that copy. gj_gpu_forget_upload() undoes this.
	 */
	extern void gj_gpu_upload_early(const GjBuffer *buffer);

	/* Gives the device memory that no join is using back to the driver. */
	extern void gj_gpu_trim(void);

	typedef struct GjGpuIndex GjGpuIndex;

	/*
	 * Indexes the join's build side, once the GPU is ready. NULL if the run has stopped. The index
	 * keeps its arguments. rest_plan, a directory, is used only beside a grid for the nearest. A
	 * join with shapes uses neither plan.
	 */
	extern GjGpuIndex *gj_gpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan,
									const GjPlan *rest_plan);

	/*
	 * Each matches join's probe rows and publishes the results, unless the run stops. join may
	 * differ from the index's in probe and k. Several calls may go on at once. The second is for
	 * the nearest among points, and the first for all else.
	 */
	extern void gj_gpu_probe(GjRun *run, GjGpuIndex *index, const GjJoin *join);
	extern void gj_gpu_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join,
							   GjBacklog *backlog);

	/* Does nothing for NULL. */
	extern void gj_gpu_free(GjGpuIndex *index);

	/* Rows that stay on the first GPU between searches. One thread at a time may search them. */
	typedef struct GjGpuResident GjGpuResident;

	/* Once the GPU is ready. NULL if the run has stopped. Any later failure is the run's too. */
	extern GjGpuResident *gj_gpu_resident_create(GjRun *run);

	/*
	 * Searches the first build rows of a join, as many as there is room for, and returns how many.
	 * All resident rows together take at most limit bytes. From call to call, the metric may
	 * change and the build may grow. All rows are plain (common/cache.h). The probe rows, if there
	 * are any, are in one chunk.
	 *
	 * For each probe row, nearest gets the k nearest of those rows, or all if they are fewer, and
	 * one more element to be skipped. They come in any order, with row numbers in place of TIDs.
	 * Ties fall as they may.
	 */
	extern int64_t gj_gpu_resident_search(GjGpuResident *resident, const GjJoin *join,
										  int64_t limit, GjCacheMatch *nearest);

	/* These take NULL too. */
	extern int64_t gj_gpu_resident_bytes(const GjGpuResident *resident);
	extern void gj_gpu_resident_free(GjGpuResident *resident);

#ifdef __cplusplus
}
#endif

#endif
