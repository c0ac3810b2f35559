/*
 * hash.c
 *		Chooses a hash join's device, builds its table there, and sends each probe to it.
 *
 * A build that the GPU cannot hold is partitioned by hash. The GPU takes as much as fits and the
 * CPU the rest, and each matches the probe rows of its own partition. Nothing is swapped in and
 * out, which for every block of a streamed probe side would cost the size of the table.
 * What happens if the GPU fails is left to offload.c.
 */
#include "engine/hash/hash.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "engine/gpu/fallback.h"
#include "engine/gpu/gpu.h"
#include "engine/hash/cpu.h"
#include "engine/hash/offload.h"
#include "engine/hash/partition.h"
#include "engine/join/rows.h"
#include "engine/match/match.h"
#include "engine/plan/plan.h"
#include "engine/runtime/host.h"

/* The groups that a job holds back may take 1 / this of its host memory. */
#define GROUP_MEMORY_SHARE 8
#define MOST_GROUP_BYTES ((int64_t) 4 << 30)

/* These are estimates, for choosing the device. */
#define GPU_SETUP_SECONDS 1e-3

/* The cost of a probe row on one CPU thread, when the table is in the cache and when it is not. */
#define CACHE_BYTES 4e6
#define CACHED_SECONDS 12e-9
#define UNCACHED_SECONDS 40e-9

/* A build row costs this many probe rows: it clears two slots, and takes one atomically. */
#define BUILD_ROW_WEIGHT 2

struct GjHashJoin
{
	GjRun *run;
	const GjSpec *spec;
	GjHashLayout layout;
	GjRows build;
	int64_t group_bytes;
	GjTotalsPool *totals;
	atomic_int unfinished_connections;
	atomic_bool lost_groups;

	/* Fixed once built. */
	pthread_mutex_t build_lock;
	bool built;
	GjOffload *gpu;  /* or NULL */
	GjHashTable cpu; /* has no slots if the GPU has every row */
};

bool
gj_hash_spec_is_valid(const GjSpec *spec)
{
	return spec->flags == GJ_STREAMED && spec->parts == 1 && spec->expected_probe_rows >= 0 &&
		   gj_equality_is_valid(&spec->equality);
}

bool
gj_hash_k_is_valid(const GjSpec *spec, int64_t k)
{
	return k >= 0 && (k <= GJ_LAST_PROBE || !gj_equality_is_fused(&spec->equality));
}

static bool
collect(GjRun *run, const GjInput *input, GjSide side, GjRows *rows)
{
	if (!gj_rows_init(run, rows, input->count))
		return false;
	for (int32_t i = 0; i < input->count; i++)
		gj_rows_append(rows, input->deliveries[i].buffer, input->deliveries[i].rows.count);
	gj_run_count_input(run, side, rows->count);
	return true;
}

GjHashJoin *
gj_hash_open(GjRun *run, const GjSpec *spec, const GjInput *build)
{
	GjHashJoin *join = gj_run_alloc(run, sizeof(GjHashJoin));
	int64_t share = gj_run_memory_limit(run) / GROUP_MEMORY_SHARE;
	GjDeviceInfo gpu;

	if (join == NULL)
		return NULL;
	*join = (GjHashJoin){.run = run,
						 .spec = spec,
						 .layout = gj_hash_layout(&spec->equality),
						 .group_bytes = share < MOST_GROUP_BYTES ? share : MOST_GROUP_BYTES,
						 .build_lock = PTHREAD_MUTEX_INITIALIZER};
	join->totals = gj_totals_pool(run, &join->layout, join->group_bytes);

	/* Name a device now, in case the job never has anything to match. */
	gj_run_note_plan(run, spec->device == GJ_DEVICE_GPU && gj_gpu_start(&gpu) ? &gpu : gj_host(),
					 GJ_METHOD_HASH, 0, 0);
	return join->totals != NULL && collect(run, build, GJ_SIDE_BUILD, &join->build) ? join : NULL;
}

void
gj_hash_close(GjHashJoin *join)
{
	if (join != NULL)
		gj_offload_close(join->gpu);
}

static GjHashScan
scan_of_build(const GjHashJoin *join)
{
	return (GjHashScan){join->run, &join->layout, GJ_SIDE_BUILD, &join->build,
						gj_host_threads(join->spec->cpu_threads)};
}

/* Seconds that the GPU would save, perhaps negative. Backends are taken to need half the CPU. */
static double
gpu_saving(const GjHashScan *build, double probe_rows)
{
	const GjHashLayout *layout = build->layout;
	double build_rows = (double) build->rows->count;
	double table_bytes = 2 * build_rows * layout->slot_words * sizeof(uint32_t);
	double link_bytes = sizeof(uint32_t) * (build_rows * layout->record_words[GJ_SIDE_BUILD] +
											probe_rows * layout->record_words[GJ_SIDE_PROBE]);
	double on_one_thread = (BUILD_ROW_WEIGHT * build_rows + probe_rows) *
						   (table_bytes <= CACHE_BYTES ? CACHED_SECONDS : UNCACHED_SECONDS);

	return on_one_thread / fmax(build->threads / 2.0, 1) - GPU_SETUP_SECONDS -
		   gj_plan_link_seconds(link_bytes);
}

static bool
wants_gpu(const GjHashJoin *join, double probe_rows)
{
	GjHashScan scan = scan_of_build(join);

	return join->spec->device == GJ_DEVICE_GPU ||
		   (join->spec->device == GJ_DEVICE_AUTO && gj_gpu_pays(gpu_saving(&scan, probe_rows)));
}

/* Opening the GPU shows the rate of its link, so the choice is then made again. */
static bool
choose_gpu(const GjHashJoin *join, double probe_rows, GjDeviceInfo *gpu)
{
	if (!wants_gpu(join, probe_rows) || !gj_fallback_start_gpu(join->run, join->spec, gpu))
		return false;
	gj_plan_for_gpu(gj_gpu_rates());
	return wants_gpu(join, probe_rows);
}

static void
build(GjHashJoin *join, double probe_rows)
{
	GjHashScan scan = scan_of_build(join);
	GjOffloadJob job = {join->spec, scan, join->totals, join->group_bytes, probe_rows};
	GjPartition on_gpu = {0};
	GjDeviceInfo gpu;

	assert(join->gpu == NULL && join->cpu.slots == NULL);
	gj_run_phase(join->run, GJ_PHASE_PLAN);
	if (choose_gpu(join, probe_rows, &gpu))
		join->gpu = gj_offload_open(&job, &on_gpu);
	if (join->gpu != NULL)
		gj_run_note_plan(join->run, &gpu, GJ_METHOD_HASH, 0, 0);

	if (on_gpu.bins < GJ_HASH_BINS && !gj_run_stopped(join->run))
	{
		if (join->gpu != NULL)
			gj_run_note_layout(join->run, 1, 2);
		gj_run_phase(join->run, GJ_PHASE_BUILD);
		gj_hash_cpu_build(&scan, gj_partition_rest(&join->build, on_gpu), &join->cpu);
	}
	gj_run_pause(join->run);
}

/* Builds the table if nobody has and there are probe rows. Returns whether there is a table. */
static bool
has_table(GjHashJoin *join, int64_t probe_rows)
{
	bool built;

	pthread_mutex_lock(&join->build_lock);
	if (!join->built && probe_rows > 0)
	{
		build(join, fmax(join->spec->expected_probe_rows, (double) probe_rows));
		join->built = true;
	}
	built = join->built;
	pthread_mutex_unlock(&join->build_lock);
	return built && !gj_run_stopped(join->run);
}

/* Matches a probe's rows on both devices. The GPU comes last, as it may take the input over. */
static void
match(GjHashJoin *join, const GjHashScan *scan, GjInput *input, int64_t k)
{
	uint32_t most = k > 0 && k < UINT32_MAX ? (uint32_t) k : UINT32_MAX;
	int64_t cpu_rows = 0;

	gj_run_phase(scan->run, GJ_PHASE_MATCH);
	if (join->cpu.slots != NULL)
		cpu_rows = join->layout.fused ? gj_hash_cpu_fuse(scan, &join->cpu, join->totals)
									  : gj_hash_cpu_pairs(scan, &join->cpu, most);
	if (join->gpu == NULL || gj_run_stopped(scan->run))
		return;

	if (!gj_offload_has_moved(join->gpu))
		gj_run_count_cpu_rows(scan->run, cpu_rows);
	if (join->layout.fused)
		gj_offload_fuse(join->gpu, scan, input);
	else
		gj_offload_pairs(join->gpu, scan, most);
}

static void
return_groups(GjHashJoin *join, const GjHashScan *scan)
{
	if (join->lost_groups)
		gj_run_fail(scan->run, GJ_ERROR_PROTOCOL, "A probe was dropped with groups that it had.");
	else if (has_table(join, 0))
	{
		gj_run_phase(scan->run, GJ_PHASE_MATCH);
		if (join->gpu != NULL)
			gj_offload_finish(join->gpu, scan);
		gj_totals_flush(scan->run, join->totals);
	}
}

/* The last connection to finish returns the groups, so that each mostly comes back once. */
void
gj_hash_probe(GjRun *run, GjHashJoin *join, GjInput *input, int64_t k, int threads,
			  bool *unfinished)
{
	GjRows rows;
	GjHashScan scan = {run, &join->layout, GJ_SIDE_PROBE, &rows, threads};

	join->unfinished_connections += join->layout.fused && !*unfinished;
	*unfinished = join->layout.fused && k != GJ_LAST_PROBE;
	if (collect(run, input, GJ_SIDE_PROBE, &rows) && rows.count > 0 && has_table(join, rows.count))
		match(join, &scan, input, k);
	if (join->layout.fused && !*unfinished && --join->unfinished_connections == 0)
		return_groups(join, &scan);
}

void
gj_hash_note_dropped_probe(GjHashJoin *join)
{
	join->lost_groups = true;
}
