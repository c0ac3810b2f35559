/*
 * hash.h
 *		The hash matcher on the GPU, as the rest of the engine sees it.
 *
 * As in gpu.h, all calls are thread safe and no exception leaves them. A failure stops the run.
 */
#ifndef GPUJOIN_GPU_HASH_H
#define GPUJOIN_GPU_HASH_H

#ifdef __cplusplus
extern "C"
{
#endif

#include "engine/hash/entry.h"

	typedef struct GjGpuHash GjGpuHash;

	/* What these point to must outlast the GjGpuHash. */
	typedef struct GjGpuHashJob
	{
		const GjSpec *spec;
		const GjHashLayout *layout;

		/* Takes the groups that leave the device, for a probe of this run. */
		void (*absorb)(void *context, GjRun *run, const uint64_t *entries, size_t count);
		void *context;
		int64_t group_bytes; /* of host memory that they may take on the way */
		double expected_probe_rows;
	} GjGpuHashJob;

	/* Says how many build rows the device has room for. NULL if the run has stopped. */
	extern GjGpuHash *gj_gpu_hash_open(GjRun *run, const GjGpuHashJob *job, int64_t *room);

	/* Once, before any probe. */
	extern void gj_gpu_hash_build(GjGpuHash *hash, const GjRows *rows, GjPartition partition);

	/* Each matches the rows that are in the partition. The second may keep groups on the device. */
	extern void gj_gpu_hash_pairs(GjRun *run, GjGpuHash *hash, const GjRows *rows,
								  uint32_t most_per_row);
	extern void gj_gpu_hash_fuse(GjRun *run, GjGpuHash *hash, const GjRows *rows);

	/* Has the groups that are on the device absorbed. */
	extern void gj_gpu_hash_drain(GjRun *run, GjGpuHash *hash);

	/* Takes NULL. */
	extern void gj_gpu_hash_free(GjGpuHash *hash);

#ifdef __cplusplus
}
#endif

#endif
