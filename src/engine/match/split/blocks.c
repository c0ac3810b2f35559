/*
 * blocks.c
 *		Deals blocks, each a batch of probe rows against a partition of the build, to devices.
 *
 * A device keeps a partition's index for as long as batches are left for it, and then turns to the
 * partition with the most. So with one partition, every device holds the whole build and takes
 * batches in turn, which is entity partitioning. In a self-join, a partition meets itself and then
 * only the rows after it.
 */
#include "engine/match/split/blocks.h"

#include <assert.h>
#include <pthread.h>

#include "engine/join/mirror.h"
#include "engine/join/rows.h"
#include "engine/match/device_index.h"
#include "engine/runtime/run_control.h"

typedef struct Range
{
	int64_t begin;
	int64_t end;
} Range;

typedef struct Block
{
	int64_t partition;
	Range probes;
} Block;

typedef struct Schedule
{
	const GjJoin *join;
	const GjLayout *layout;
	pthread_mutex_t lock;
	int64_t *starts;    /* of the partitions in the build, and then its end */
	int64_t *next_rows; /* by partition: the first probe row that no device has taken */
} Schedule;

typedef struct Device
{
	Schedule *schedule;
	GjRun *run;
	int gpu;
	Block block;
	pthread_t thread;
} Device;

static Range
partition_rows(const Schedule *schedule, int64_t partition)
{
	return (Range){schedule->starts[partition], schedule->starts[partition + 1]};
}

static bool
is_diagonal(const Schedule *schedule, Block block)
{
	return gj_join_halves(schedule->join) &&
		   block.probes.begin == partition_rows(schedule, block.partition).begin;
}

/* Replaces *block with the next to do, of the same partition if possible. False if none is left. */
static bool
take_block(Schedule *schedule, Block *block)
{
	int64_t *next = schedule->next_rows;
	int64_t count = schedule->join->probe.count;
	Range *probes = &block->probes;

	pthread_mutex_lock(&schedule->lock);
	if (next[block->partition] == count)
		for (int64_t other = 0; other < schedule->layout->partitions; other++)
			block->partition = next[other] < next[block->partition] ? other : block->partition;
	probes->begin = next[block->partition];
	probes->end = is_diagonal(schedule, *block) ? partition_rows(schedule, block->partition).end
												: probes->begin + schedule->layout->batch_rows;
	next[block->partition] = probes->end = probes->end < count ? probes->end : count;
	pthread_mutex_unlock(&schedule->lock);
	return probes->begin < count;
}

/* Matches two different parts of a symmetric join, and returns each pair as the whole would. */
static void
probe_mirrored(GjRun *run, GjDeviceIndex *index, const GjJoin *part, GjRelation relation)
{
	GjMirror mirror = {run, relation};
	GjRun *step = gj_run_collect(run, sizeof(GjMatch), gj_mirror_pairs, &mirror);

	if (step == NULL)
		return;
	gj_device_index_probe(step, index, part);
	gj_run_destroy(step);
}

/* A block's share of all the pairs. In a self-join one off the diagonal stands for two. */
static double
weight_of(const Schedule *schedule, Block block)
{
	const GjJoin *join = schedule->join;
	Range rows = partition_rows(schedule, block.partition);

	return (gj_join_halves(join) && !is_diagonal(schedule, block) ? 2 : 1) *
		   (double) (rows.end - rows.begin) / (double) join->build.count *
		   (double) (block.probes.end - block.probes.begin) / (double) join->probe.count;
}

static void
match_block(GjRun *run, const Device *device, GjDeviceIndex *index, GjJoin part)
{
	const GjJoin *whole = device->schedule->join;
	Range probes = device->block.probes;

	if (is_diagonal(device->schedule, device->block))
	{
		part.probe = part.build;
		part.relation = whole->relation;
		part.symmetric = true;
		gj_device_index_probe(run, index, &part);
		return;
	}
	if (!gj_rows_slice(run, &whole->probe, whole->stride, probes.begin, probes.end, &part.probe))
		return;
	if (gj_join_halves(whole) && whole->kind == GJ_JOB_PAIRS)
		probe_mirrored(run, index, &part, whole->relation);
	else
		gj_device_index_probe(run, index, &part);
	gj_run_free(run, part.probe.chunks);
}

/* Sets *part to the join of one partition with all the probe rows. False if the run has stopped. */
static bool
describe_partition(GjRun *run, const Schedule *schedule, int64_t partition, GjJoin *part)
{
	const GjJoin *whole = schedule->join;
	const GjLayout *layout = schedule->layout;
	Range rows = partition_rows(schedule, partition);

	*part = *whole;
	part->symmetric = false;
	if (gj_join_halves(whole) || (whole->kind == GJ_JOB_COUNTS && layout->partitions > 1))
		part->relation = GJ_RELATION_ANY;
	part->k = whole->k < rows.end - rows.begin ? whole->k : rows.end - rows.begin;
	part->expected_probe_rows = (double) whole->probe.count;
	part->threads = (whole->threads - 1) / layout->devices + 1;
	part->device_memory_limit = layout->budget;
	return gj_rows_slice(run, &whole->build, whole->stride, rows.begin, rows.end, &part->build);
}

/*
 * Matches blocks until the next is of another partition, and returns whether there is one. Each
 * partition is sampled anew, because in a sorted table they are nothing like each other.
 */
static bool
match_partition(GjRun *run, Device *device)
{
	Schedule *schedule = device->schedule;
	int64_t partition = device->block.partition;
	GjDeviceIndex *index;
	GjEstimates estimates;
	GjJoin part;
	bool more;

	gj_run_phase(run, GJ_PHASE_PLAN);
	if (!describe_partition(run, schedule, partition, &part) ||
		!gj_sample_join(run, &part, &estimates) ||
		(index = gj_device_index_build(run, &estimates, schedule->layout->choice, device->gpu)) ==
			NULL)
		return false;
	do
	{
		gj_run_weigh(run, weight_of(schedule, device->block));
		match_block(run, device, index, part);
		more = !gj_run_stopped(run) && take_block(schedule, &device->block);
	} while (more && device->block.partition == partition);
	gj_device_index_free(index);
	return more;
}

static void *
work(void *argument)
{
	Device *device = argument;
	GjRun *step;

	for (bool more = true; more && (step = gj_run_branch(device->run, GJ_BRANCH_STEP)) != NULL;)
	{
		more = match_partition(step, device);
		gj_run_destroy(step);
	}
	return NULL;
}

/* Starts a thread for a device. The first device needs none: the calling thread works for it. */
static bool
start_device(GjRun *run, Device *device)
{
	device->run = gj_run_branch(run, GJ_BRANCH_HELPER);
	if (device->run == NULL)
		return false;
	if (pthread_create(&device->thread, NULL, work, device) == 0)
		return true;
	gj_run_destroy(device->run);
	gj_run_fail(run, GJ_ERROR_SYSTEM, "Could not start a thread.");
	return false;
}

static void
cut_partitions(const GjJoin *join, int64_t partitions, int64_t *starts)
{
	if (gj_join_has_shapes(join))
		gj_cut_by_weight(join, partitions, starts);
	else
		for (int64_t partition = 0; partition <= partitions; partition++)
			starts[partition] = join->build.count * partition / partitions;
}

void
gj_match_blocks(GjRun *run, const GjJoin *join, const GjLayout *layout)
{
	Schedule schedule = {join, layout, PTHREAD_MUTEX_INITIALIZER,
						 gj_run_alloc(run, (2 * layout->partitions + 1) * sizeof(int64_t))};
	Device devices[GJ_MAX_DEVICES];
	int count = 0;
	int started = 1;

	assert(layout->batch_rows > 0 && layout->partitions <= join->build.count);
	if (schedule.starts == NULL)
		return;
	schedule.next_rows = schedule.starts + layout->partitions + 1;
	cut_partitions(join, layout->partitions, schedule.starts);
	for (int64_t partition = 0; partition < layout->partitions; partition++)
		schedule.next_rows[partition] =
			gj_join_halves(join) ? partition_rows(&schedule, partition).begin : 0;
	for (; count < layout->devices; count++)
	{
		devices[count] = (Device){&schedule, run, layout->gpus[count],
								  .block.partition = count % layout->partitions};
		if (!take_block(&schedule, &devices[count].block))
			break;
	}
	gj_run_note_layout(run, count, layout->partitions);

	while (started < count && start_device(run, &devices[started]))
		started++;
	if (count > 0)
		work(&devices[0]);
	while (--started > 0)
	{
		pthread_join(devices[started].thread, NULL);
		gj_run_destroy(devices[started].run);
	}
	gj_run_free(run, schedule.starts);
}
