/*
 * absent.c
 *		hash/gpu.h in a build without nvcc. No GPU ever opens there, so none of this is reached.
 */
#include "engine/hash/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

GjGpuHash *
gj_gpu_hash_open(GjRun *run, const GjGpuHashJob *job, int64_t *room)
{
	gj_run_fail(run, GJ_ERROR_NO_GPU, "gpujoin was built without CUDA.");
	*room = 0;
	return NULL;
}

void
gj_gpu_hash_build(GjGpuHash *hash, const GjRows *rows, GjPartition partition)
{
}

void
gj_gpu_hash_pairs(GjRun *run, GjGpuHash *hash, const GjRows *rows, uint32_t most_per_row)
{
}

int64_t
gj_gpu_hash_fuse(GjRun *run, GjGpuHash *hash, const GjRows *rows)
{
	return 0;
}

size_t
gj_gpu_hash_entry_count(const GjGpuHash *hash)
{
	return 0;
}

const uint64_t *
gj_gpu_hash_drain(GjRun *run, GjGpuHash *hash)
{
	return NULL;
}

void
gj_gpu_hash_free(GjGpuHash *hash)
{
}
