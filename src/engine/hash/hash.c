/*
 * hash.c
 *		Chooses a hash join's device, builds its table there, and sends each probe to it.
 *
 * A build that the GPU cannot hold is partitioned by hash. The GPU takes as much as fits and the
 * CPU the rest, and each matches the probe rows of its own partition. Nothing is swapped in and
 * out, which for every block of a streamed probe side would cost the size of the table.
 *
 * A probe that the GPU fails is done again on the CPU, as are all later ones. A fused job
 * leaves its groups on the device and keeps no probe rows, so it can move only until it relies on
 * those groups.
 */
#include "engine/hash/hash.h"

#include <pthread.h>
#include <stdatomic.h>

#include "cuda/gpu.h"
#include "cuda/hash/hash.h"
#include "engine/fallback.h"
#include "engine/hash/cost.h"
#include "engine/hash/cpu.h"
#include "engine/hash/partition.h"
#include "engine/host.h"
#include "engine/match.h"
#include "engine/rows.h"

/* Of the job's host memory, for the groups that it holds back. */
#define GROUP_MEMORY_SHARE 8
#define MOST_GROUP_BYTES ((int64_t) 4 << 30)

typedef enum Standing
{
	GPU_ON_TRIAL,
	GPU_RELIED_ON,
	GPU_GIVEN_UP
} Standing;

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
	_Atomic Standing standing;

	/* Fixed once built. */
	pthread_mutex_t build_lock;
	bool built;
	GjRun *gpu_run; /* an attempt, or NULL */
	GjGpuHash *gpu;
	GjHashTable cpu; /* has no slots if the GPU has every row */

	/* Of every row, once the GPU has been given up. Other probes may still be using those above. */
	GjHashTable whole;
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

	/* For a job that never has anything to match. */
	gj_run_note_plan(run, spec->device == GJ_DEVICE_GPU && gj_gpu_start(&gpu) ? &gpu : gj_host(),
					 GJ_METHOD_HASH, 0, 0);
	return join->totals != NULL && collect(run, build, GJ_SIDE_BUILD, &join->build) ? join : NULL;
}

static void
free_gpu(GjHashJoin *join)
{
	gj_gpu_hash_free(join->gpu);
	if (join->gpu_run != NULL)
		gj_run_destroy(join->gpu_run);
	join->gpu = NULL;
	join->gpu_run = NULL;
}

void
gj_hash_close(GjHashJoin *join)
{
	if (join != NULL)
		free_gpu(join);
}

static GjHashScan
scan_of_build(const GjHashJoin *join)
{
	return (GjHashScan){join->run, &join->layout, GJ_SIDE_BUILD, &join->build,
						gj_host_threads(join->spec->cpu_threads)};
}

/* Only the first verdict holds. Returns whether it is this one. */
static bool
judge_gpu(GjHashJoin *join, Standing verdict)
{
	Standing before = GPU_ON_TRIAL;

	return atomic_compare_exchange_strong(&join->standing, &before, verdict) || before == verdict;
}

static void
absorb(void *context, GjRun *run, const uint64_t *entries, size_t count)
{
	GjHashJoin *join = context;

	if (judge_gpu(join, GPU_RELIED_ON))
		gj_totals_absorb(run, join->totals, entries, count);
}

/* Returns the partition that the GPU has taken, which is empty if it has failed. */
static GjPartition
build_on_gpu(GjHashJoin *join, const GjDeviceInfo *device, double probe_rows)
{
	GjHashScan scan = scan_of_build(join);
	GjGpuHashJob job = {join->spec, &join->layout, absorb, join, join->group_bytes, probe_rows};
	GjPartition partition = {0};
	int64_t room;

	if ((join->gpu_run = gj_run_branch(join->run, GJ_BRANCH_ATTEMPT)) == NULL)
		return partition;
	join->gpu = gj_gpu_hash_open(join->gpu_run, &job, &room);
	if (join->gpu != NULL && gj_partition_choose(&scan, room, &partition))
		gj_gpu_hash_build(join->gpu, &join->build, partition);

	if (gj_run_stopped(join->gpu_run))
	{
		gj_fallback_settle(join->run, join->gpu_run, join->spec->device == GJ_DEVICE_AUTO);
		free_gpu(join);
		return (GjPartition){0};
	}
	gj_run_note_plan(join->run, device, GJ_METHOD_HASH, 0, 0);
	return partition;
}

static bool
wants_gpu(const GjHashJoin *join, double probe_rows)
{
	GjHashScan scan = scan_of_build(join);

	return join->spec->device == GJ_DEVICE_GPU ||
		   (join->spec->device == GJ_DEVICE_AUTO &&
			gj_gpu_pays(gj_hash_gpu_saving(&scan, probe_rows)));
}

static void
build(GjHashJoin *join, double probe_rows)
{
	GjHashScan scan = scan_of_build(join);
	GjPartition on_gpu = {0};
	GjDeviceInfo gpu;

	gj_run_phase(join->run, GJ_PHASE_PLAN);
	if (wants_gpu(join, probe_rows) && gj_fallback_start_gpu(join->run, join->spec, &gpu))
		on_gpu = build_on_gpu(join, &gpu, probe_rows);

	if (on_gpu.bins < GJ_HASH_BINS && !gj_run_stopped(join->run))
	{
		if (join->gpu != NULL)
			gj_run_note_layout(join->run, 1, 2);
		gj_run_phase(join->run, GJ_PHASE_BUILD);
		gj_hash_cpu_build(&scan, gj_partition_rest(&join->build, on_gpu), &join->cpu);
	}
	gj_run_pause(join->run);
}

/* Builds first if nobody has and there are probe rows. Returns whether there is a table. */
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

/* Returns whether the GPU has matched its partition. If not, it is given up, or the run stopped. */
static bool
match_on_gpu(GjHashJoin *join, const GjHashScan *scan, uint32_t most)
{
	GjRun *attempt;
	GjError error;
	bool done;

	if (join->standing == GPU_GIVEN_UP ||
		(attempt = gj_run_branch(scan->run, GJ_BRANCH_ATTEMPT)) == NULL)
		return false;
	if (join->layout.fused)
		gj_gpu_hash_fuse(attempt, join->gpu, scan->rows);
	else
		gj_gpu_hash_pairs(attempt, join->gpu, scan->rows, most);
	gj_fallback_pass_failure(join->gpu_run, attempt);

	/* A probe that was only dropped says nothing about the GPU. */
	done = !gj_run_stopped(attempt);
	if (!done && !gj_run_failed(scan->run, &error))
		gj_fallback_settle(scan->run, attempt,
						   join->spec->device == GJ_DEVICE_AUTO && judge_gpu(join, GPU_GIVEN_UP));
	gj_run_destroy(attempt);
	return done && (!join->layout.fused || judge_gpu(join, GPU_RELIED_ON));
}

static const GjHashTable *
whole_table(GjHashJoin *join)
{
	GjHashScan scan = scan_of_build(join);

	pthread_mutex_lock(&join->build_lock);
	if (join->whole.slots == NULL && !gj_run_stopped(join->run))
	{
		gj_run_note_plan(join->run, gj_host(), GJ_METHOD_HASH, 0, 0);
		gj_run_phase(join->run, GJ_PHASE_BUILD);
		gj_hash_cpu_build(&scan, gj_partition_all(&join->build), &join->whole);
		gj_run_pause(join->run);
	}
	pthread_mutex_unlock(&join->build_lock);
	return &join->whole;
}

static void
match(GjHashJoin *join, const GjHashScan *scan, int64_t k)
{
	uint32_t most = k > 0 && k < UINT32_MAX ? (uint32_t) k : UINT32_MAX;
	const GjHashTable *table = &join->cpu;
	int64_t cpu_rows;

	gj_run_phase(scan->run, GJ_PHASE_MATCH);
	if (join->gpu != NULL && !match_on_gpu(join, scan, most) && !gj_run_stopped(scan->run))
		table = whole_table(join);
	if (table->slots == NULL || gj_run_stopped(scan->run))
		return;

	cpu_rows = join->layout.fused ? gj_hash_cpu_fuse(scan, table, join->totals)
								  : gj_hash_cpu_pairs(scan, table, most);
	if (join->gpu != NULL && table == &join->cpu)
		gj_run_count_cpu_rows(scan->run, cpu_rows);
}

static void
return_groups(GjRun *run, GjHashJoin *join)
{
	if (join->lost_groups)
		gj_run_fail(run, GJ_ERROR_PROTOCOL, "A probe was dropped with groups that it had.");
	else if (has_table(join, 0))
	{
		gj_run_phase(run, GJ_PHASE_MATCH);
		if (join->standing == GPU_RELIED_ON)
		{
			gj_gpu_hash_drain(run, join->gpu);
			gj_fallback_pass_failure(join->gpu_run, run);
		}
		gj_totals_flush(run, join->totals);
	}
}

/* The last connection to finish returns the groups, so that each mostly comes back once. */
void
gj_hash_probe(GjRun *run, GjHashJoin *join, const GjInput *input, int64_t k, int threads,
			  bool *unfinished)
{
	GjRows rows;
	GjHashScan scan = {run, &join->layout, GJ_SIDE_PROBE, &rows, threads};

	join->unfinished_connections += join->layout.fused && !*unfinished;
	*unfinished = join->layout.fused && k != GJ_LAST_PROBE;
	if (collect(run, input, GJ_SIDE_PROBE, &rows) && rows.count > 0 && has_table(join, rows.count))
		match(join, &scan, k);
	if (join->layout.fused && !*unfinished && --join->unfinished_connections == 0)
		return_groups(run, join);
}

void
gj_hash_note_dropped_probe(GjHashJoin *join)
{
	join->lost_groups = true;
}
