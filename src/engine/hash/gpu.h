/*
 * gpu.h
 *		The hash matcher on the GPU, as the rest of the engine sees it.
 *
 * No exception leaves a call, and a failure stops the run. Any number of probes for pairs may go on
 * at once. Calls to fuse, count entries and drain must take turns.
 */
#ifndef GPUJOIN_ENGINE_HASH_GPU_H
#define GPUJOIN_ENGINE_HASH_GPU_H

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
		int64_t group_bytes; /* of host memory that groups may take as they leave the device */
		double expected_probe_rows;
	} GjGpuHashJob;

	/* Sets *room to the build rows that the device can hold. NULL if the run has stopped. */
	extern GjGpuHash *gj_gpu_hash_open(GjRun *run, const GjGpuHashJob *job, int64_t *room);

	/* Builds the table of the rows in a partition. Call it once, before any probe. */
	extern void gj_gpu_hash_build(GjGpuHash *hash, const GjRows *rows, GjPartition partition);

	/* Publishes the pairs of those probe rows that are in the partition. */
	extern void gj_gpu_hash_pairs(GjRun *run, GjGpuHash *hash, const GjRows *rows,
								  uint32_t most_per_row);

	/*
	 * Matches probe rows, and adds them to groups that stay on the device. Returns how many of the
	 * first rows it took. If that is not all, it takes no more until the groups are drained.
	 */
	extern int64_t gj_gpu_hash_fuse(GjRun *run, GjGpuHash *hash, const GjRows *rows);

	/* The entries on the device, of which a group may have several. This cannot fail. */
	extern size_t gj_gpu_hash_entry_count(const GjGpuHash *hash);

	/* Moves all the entries to the run's memory. NULL after a failure. */
	extern const uint64_t *gj_gpu_hash_drain(GjRun *run, GjGpuHash *hash);

	/* Does nothing for NULL. */
	extern void gj_gpu_hash_free(GjGpuHash *hash);

#ifdef __cplusplus
}
#endif

#endif
