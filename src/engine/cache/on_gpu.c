/*
 * on_gpu.c
 *		Decides whether a cache's records go to the GPU, and searches those that are there.
 *
 * A failure of the GPU loses only its copy. The CPU then does the search, and those that follow.
 */
#include "engine/cache/state.h"
#include "engine/gpu/gpu_search.h"
#include "engine/match/match.h"
#include "engine/runtime/log.h"

/* A GPU that has failed, or could not be opened, is left alone for this long. */
#define PATIENCE_SECONDS 10

/* A search on the GPU takes at least the first. The CPU takes the second for a byte of records. */
#define GPU_SEARCH_SECONDS 0.2e-3
#define CPU_BYTE_SECONDS 0.04e-9

/* Its first search also builds a segment. */
#define CPU_FIRST_BYTE_SECONDS 0.5e-9

static void
set_resident(GjCache *cache, GjGpuResident *resident)
{
	pthread_mutex_lock(&cache->lock);
	cache->resident = resident;
	pthread_mutex_unlock(&cache->lock);
}

void
gj_cache_leave_gpu(GjCache *cache)
{
	GjGpuResident *resident = cache->resident;

	set_resident(cache, NULL);
	gj_gpu_resident_free(resident);
	if (cache->gpu_run != NULL)
		gj_run_destroy(cache->gpu_run);
	cache->gpu_run = NULL;
}

/* Gives the cache a gpu_run, if it should have one. A search for no position asks for that. */
static void
try_gpu(const GjCacheBatch *batch)
{
	GjCache *cache = batch->cache;
	double bytes = (double) batch->join.build.count * (double) batch->join.stride;
	double on_cpu = bytes * (cache->segments != NULL ? CPU_BYTE_SECONDS : CPU_FIRST_BYTE_SECONDS);
	GjDeviceInfo gpu;

	if (batch->spec->device != GJ_DEVICE_GPU && batch->join.probe.count > 0 &&
		(gj_now() < cache->no_gpu_until || !gj_gpu_pays(on_cpu - GPU_SEARCH_SECONDS)))
		return;
	if (!gj_open_gpu(batch->spec->device, &gpu))
		cache->no_gpu_until = gj_now() + PATIENCE_SECONDS;
	else if ((cache->gpu_run = gj_run_branch(cache->run, GJ_BRANCH_ATTEMPT)) != NULL)
	{
		cache->device_bytes = gpu.memory_bytes;
		set_resident(cache, gj_gpu_resident_create(cache->gpu_run));
	}
}

/* The entries' numbers are looked up in a loop of their own, so that the loads overlap. */
static void
offer_all(const GjCacheBatch *batch, int64_t searched, GjCacheMatch *found)
{
	const GjJoin *join = &batch->join;
	int64_t k = join->k < searched ? join->k : searched;

	for (int64_t probe = 0; probe < join->probe.count; probe++, found += k + 1)
	{
		for (int64_t i = 0; i < k; i++)
		{
			found[i].tid = gj_record_id(gj_rows_record(&join->build, join->stride, found[i].tid));
			__builtin_prefetch(&batch->cache->entries.tids[found[i].tid]);
			__builtin_prefetch(&batch->cache->entries.kinds[found[i].tid]);
		}
		for (int64_t i = 0; i < k; i++)
			gj_cache_offer(batch, probe, found[i].tid, found[i].distance);
	}
}

int64_t
gj_cache_search_gpu(const GjCacheBatch *batch, GjCacheMatch *room)
{
	GjCache *cache = batch->cache;
	GjJoin join = batch->join;
	int64_t limit = gj_cache_own_limit();
	int64_t searched = 0;
	GjError error;

	if (batch->spec->device != GJ_DEVICE_CPU && cache->gpu_run == NULL)
		try_gpu(batch);
	if (batch->spec->device == GJ_DEVICE_CPU || cache->gpu_run == NULL)
		return 0;
	gj_gpu_pin(join.probe.chunks->buffer);
	join.device_memory_limit = batch->spec->device_memory_limit;
	if (cache->resident != NULL)
		searched = gj_gpu_resident_search(cache->resident, &join,
										  limit > 0 ? limit : cache->device_bytes / 4 * 3, room);
	if (!gj_run_failed(cache->gpu_run, &error))
	{
		offer_all(batch, searched, room);
		return searched;
	}
	if (!gj_run_stopped(cache->run))
		gj_warn("the cache of index %u moved to the CPU: %s", cache->key.index, error.detail);
	gj_cache_leave_gpu(cache);
	cache->no_gpu_until = gj_now() + PATIENCE_SECONDS;
	return 0;
}
