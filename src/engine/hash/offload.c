/*
 * offload.c
 *		The partition of a hash join that the GPU takes, and its move to the CPU if the GPU fails.
 *
 * A probe that the GPU fails is done again on the CPU, as are all later ones. That is enough for
 * pairs. But a fused job's groups stay on the device, and stand for earlier probes too. So those
 * probes' rows are kept in a journal, until a checkpoint brings all the groups to the host.
 *
 * Probes take turns at the device. Between two turns, its groups are the totals of exactly the
 * journal's rows. After a failure they are never read, and the CPU totals the journal instead.
 */
#include "engine/hash/offload.h"

#include <pthread.h>
#include <stdatomic.h>

#include "engine/gpu/fallback.h"
#include "engine/gpu/gpu.h"
#include "engine/hash/cpu.h"
#include "engine/hash/gpu.h"
#include "engine/hash/partition.h"
#include "engine/join/rows.h"
#include "engine/runtime/host.h"
#include "engine/runtime/ledger/ledger.h"

/*
 * For each buffer that the journal keeps, the pool may have to make and pin another. But a
 * checkpoint costs as much as there are groups. So the journal holds up to FEW_BUFFERS, or
 * KEPT_PER_GROUP_BYTE times the bytes of the groups.
 */
#define FEW_BUFFERS 4
#define KEPT_PER_GROUP_BYTE 16

/* Probe rows that outlive their probe, in the buffers that they came in, which stay charged. */
typedef struct KeptBlock
{
	struct KeptBlock *next;
	GjInput input;
	GjRows rows; /* some or all of the input's */
} KeptBlock;

typedef struct Journal
{
	KeptBlock *blocks;
	int64_t buffers;
} Journal;

struct GjOffload
{
	GjOffloadJob job;
	GjRun *gpu_run; /* a GJ_BRANCH_ATTEMPT of the job's run */
	GjGpuHash *gpu;
	GjPartition partition;
	atomic_bool moved;

	pthread_mutex_t turn_lock; /* guards the device's groups and the journal */
	Journal journal;

	pthread_mutex_t stand_in_lock;
	GjHashTable stand_in; /* the partition on the CPU, once a probe needs it */
};

/* One probe's turn at the device. What it drains is merged afterwards, as merging may wait. */
typedef struct Turn
{
	GjOffload *offload;
	const GjHashScan *probe;
	GjRun *attempt; /* holds the entries */
	const uint64_t *entries;
	size_t entry_count;
} Turn;

/* Takes over input, of which rows are some, and leaves it empty. Takes nothing if run stops. */
static void
journal_keep(GjRun *run, Journal *journal, GjInput *input, const GjRows *rows, size_t stride)
{
	KeptBlock *block = gj_run_alloc(run, sizeof(KeptBlock));

	if (block == NULL || !gj_rows_slice(run, rows, stride, 0, rows->count, &block->rows))
		return;
	block->next = journal->blocks;
	block->input = *input;
	journal->blocks = block;
	journal->buffers += input->count;
	*input = (GjInput){0};
}

static void
journal_clear(GjRun *run, Journal *journal)
{
	for (KeptBlock *block = journal->blocks, *next; block != NULL; block = next)
	{
		next = block->next;
		gj_input_clear(run, &block->input);
		gj_run_free(run, block->rows.chunks);
		gj_run_free(run, block);
	}
	*journal = (Journal){0};
}

static bool
may_move(const GjOffload *self)
{
	return self->job.spec->device == GJ_DEVICE_AUTO;
}

GjOffload *
gj_offload_open(const GjOffloadJob *job, GjPartition *partition)
{
	const GjHashScan *build = &job->build;
	GjGpuHashJob gpu_job = {job->spec, build->layout, job->group_bytes, job->expected_probe_rows};
	GjOffload *self = gj_run_alloc(build->run, sizeof(GjOffload));
	int64_t room;

	*partition = (GjPartition){0};
	if (self == NULL)
		return NULL;
	*self = (GjOffload){.job = *job,
						.gpu_run = gj_run_branch(build->run, GJ_BRANCH_ATTEMPT),
						.turn_lock = PTHREAD_MUTEX_INITIALIZER,
						.stand_in_lock = PTHREAD_MUTEX_INITIALIZER};
	if (self->gpu_run == NULL)
		return NULL;
	self->gpu = gj_gpu_hash_open(self->gpu_run, &gpu_job, &room);
	if (self->gpu != NULL && gj_partition_choose(build, room, &self->partition))
		gj_gpu_hash_build(self->gpu, build->rows, self->partition);

	if (gj_run_stopped(self->gpu_run))
	{
		gj_fallback_settle(build->run, self->gpu_run, may_move(self));
		gj_offload_close(self);
		return NULL;
	}
	*partition = self->partition;
	return self;
}

void
gj_offload_close(GjOffload *offload)
{
	if (offload == NULL)
		return;
	gj_gpu_hash_free(offload->gpu);
	gj_run_destroy(offload->gpu_run);
	journal_clear(offload->job.build.run, &offload->journal);
	gj_run_free(offload->job.build.run, offload);
}

bool
gj_offload_has_moved(const GjOffload *offload)
{
	return offload->moved;
}

/* Whether a call to the GPU in an attempt succeeded. If not, the join has moved or run stopped. */
static bool
has_succeeded(GjOffload *self, GjRun *run, GjRun *attempt)
{
	GjError error;

	gj_fallback_pass_failure(self->gpu_run, attempt);
	if (!gj_run_stopped(attempt))
		return true;

	/* A probe that was only dropped says nothing about the GPU. */
	if (!gj_run_failed(run, &error) && gj_fallback_settle(run, attempt, may_move(self)))
	{
		self->moved = true;
		gj_run_note_plan(run, gj_host(), GJ_METHOD_HASH, 0, 0);
	}
	return false;
}

/* Builds the CPU's table of the GPU's partition, if nobody has. False if the probe has stopped. */
static bool
has_stand_in(GjOffload *self, const GjHashScan *probe)
{
	const GjHashScan *build = &self->job.build;

	if (gj_run_stopped(probe->run))
		return false;
	pthread_mutex_lock(&self->stand_in_lock);
	if (self->stand_in.slots == NULL && !gj_run_stopped(build->run))
	{
		gj_run_phase(build->run, GJ_PHASE_BUILD);
		gj_hash_cpu_build(build, self->partition, &self->stand_in);
		gj_run_pause(build->run);
	}
	pthread_mutex_unlock(&self->stand_in_lock);
	return !gj_run_stopped(build->run);
}

void
gj_offload_pairs(GjOffload *offload, const GjHashScan *probe, uint32_t most_per_row)
{
	GjRun *attempt = offload->moved ? NULL : gj_run_branch(probe->run, GJ_BRANCH_ATTEMPT);
	bool done = false;

	if (attempt != NULL)
	{
		gj_gpu_hash_pairs(attempt, offload->gpu, probe->rows, most_per_row);
		done = has_succeeded(offload, probe->run, attempt);
		gj_run_destroy(attempt);
	}
	if (!done && has_stand_in(offload, probe))
		gj_hash_cpu_pairs(probe, &offload->stand_in, most_per_row);
}

static void
fuse_on_cpu(GjOffload *self, GjHashScan probe, const GjRows *rows)
{
	probe.rows = rows;
	if (rows->count > 0 && has_stand_in(self, &probe))
		gj_hash_cpu_fuse(&probe, &self->stand_in, self->job.totals);
}

/* Waits for the device. False, with no turn to end, if the join has moved or the probe stopped. */
static bool
begin_turn(GjOffload *self, const GjHashScan *probe, Turn *turn)
{
	*turn = (Turn){.offload = self, .probe = probe};
	pthread_mutex_lock(&self->turn_lock);
	if (!self->moved && !gj_run_stopped(probe->run) &&
		(turn->attempt = gj_run_branch(probe->run, GJ_BRANCH_ATTEMPT)) != NULL)
		return true;
	pthread_mutex_unlock(&self->turn_lock);
	return false;
}

/* Frees the device, and merges what was drained. If the GPU failed, the CPU totals the journal. */
static void
end_turn(Turn *turn)
{
	GjOffload *self = turn->offload;
	Journal lost = {0};

	if (self->moved)
	{
		lost = self->journal;
		self->journal = (Journal){0};
	}
	pthread_mutex_unlock(&self->turn_lock);

	if (turn->entry_count > 0)
		gj_totals_absorb(turn->probe->run, self->job.totals, turn->entries, turn->entry_count);
	gj_run_destroy(turn->attempt);

	for (const KeptBlock *block = lost.blocks; block != NULL; block = block->next)
		fuse_on_cpu(self, *turn->probe, &block->rows);
	journal_clear(self->job.build.run, &lost);
}

/* Either all of the device's groups come to the host and the journal is emptied, or none do. */
static bool
checkpoint(Turn *turn)
{
	GjOffload *self = turn->offload;
	size_t count = gj_gpu_hash_entry_count(self->gpu);

	assert(turn->entry_count == 0);
	if (count > 0)
	{
		turn->entries = gj_gpu_hash_drain(turn->attempt, self->gpu);
		if (!has_succeeded(self, turn->probe->run, turn->attempt))
			return false;
		turn->entry_count = count;
	}
	journal_clear(self->job.build.run, &self->journal);
	return true;
}

/* Whether the journal may keep input too, and still leave memory for groups and for other jobs. */
static bool
may_keep(const GjOffload *self, const GjInput *input)
{
	const GjHashScan *build = &self->job.build;
	int64_t buffers = self->journal.buffers + input->count;
	size_t bytes = buffers * (size_t) GJ_BUFFER_BYTES;
	size_t entry_bytes = gj_entry_words(build->layout) * sizeof(uint64_t);

	if (bytes > (size_t) self->job.group_bytes || gj_ledger_is_tight() ||
		!gj_run_has_room(build->run, 2 * self->job.group_bytes))
		return false;
	return buffers <= FEW_BUFFERS ||
		   bytes <= KEPT_PER_GROUP_BYTE * entry_bytes * gj_gpu_hash_entry_count(self->gpu);
}

static size_t
stride_of(const GjHashScan *probe)
{
	return probe->layout->record_words[GJ_SIDE_PROBE] * sizeof(uint32_t);
}

/* Adds rows to the device's groups, and returns how many of the first have been dealt with. */
static int64_t
fuse_on_gpu(Turn *turn, const GjRows *rows, GjInput *input)
{
	GjOffload *self = turn->offload;
	int64_t count = gj_gpu_hash_fuse(turn->attempt, self->gpu, rows);

	assert(count <= rows->count);
	if (!has_succeeded(self, turn->probe->run, turn->attempt))
		return 0;
	if (count < rows->count || (may_move(self) && !may_keep(self, input)))
		return checkpoint(turn) ? count : 0;
	if (may_move(self))
		journal_keep(self->job.build.run, &self->journal, input, rows, stride_of(turn->probe));
	return count;
}

void
gj_offload_fuse(GjOffload *offload, const GjHashScan *probe, GjInput *input)
{
	const GjRows *rows = probe->rows;
	int64_t done = 0;
	GjRows rest;
	Turn turn;

	/* Pinning is slow the first time, and need not hold up the other probes. */
	for (int32_t i = 0; i < rows->chunk_count && !offload->moved && !gj_run_stopped(probe->run);
		 i++)
		gj_gpu_pin(rows->chunks[i].buffer);

	while (done < rows->count && !gj_run_stopped(probe->run) &&
		   gj_rows_slice(probe->run, rows, stride_of(probe), done, rows->count, &rest))
	{
		if (begin_turn(offload, probe, &turn))
		{
			done += fuse_on_gpu(&turn, &rest, input);
			end_turn(&turn);
		}
		else
		{
			fuse_on_cpu(offload, *probe, &rest);
			done = rows->count;
		}
		gj_run_free(probe->run, rest.chunks);
	}
}

void
gj_offload_finish(GjOffload *offload, const GjHashScan *probe)
{
	Turn turn;

	if (begin_turn(offload, probe, &turn))
	{
		checkpoint(&turn);
		end_turn(&turn);
	}
}
