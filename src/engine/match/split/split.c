/*
 * split.c
 *		Sends the results of blocks where they have to go: out, into a merge, or into memory.
 */
#include "engine/match/split/split.h"

#include "engine/join/rows.h"
#include "engine/match/split/blocks.h"
#include "engine/match/split/merge.h"
#include "engine/runtime/run_control.h"
#include "engine/runtime/writer.h"

/* A merge takes as many probe rows at a time as fit in this, and in a share of the job's limit. */
#define MERGE_BYTES ((int64_t) 512 << 20)
#define MERGE_SHARE 4

typedef struct Held
{
	struct Held *next;
	int64_t count;
	char rows[];
} Held;

typedef struct Spool
{
	GjRun *run;
	size_t row_bytes;
	Held *batches;
} Spool;

static void
match_merged(GjRun *run, const GjJoin *join, const GjLayout *layout, double weight)
{
	GjMerge *merge = gj_merge_open(run, join);
	GjRun *step;

	if (merge == NULL)
		return;
	step = gj_run_collect(run, gj_result_bytes(join->kind), gj_merge_take, merge);
	if (step != NULL)
	{
		gj_run_weigh(step, weight);
		gj_match_blocks(step, join, layout);
		gj_run_destroy(step);
	}
	gj_merge_close(merge);
}

void
gj_split_match(GjRun *run, const GjJoin *join, const GjLayout *layout)
{
	int64_t share = gj_run_memory_limit(run) / MERGE_SHARE;
	int64_t rows = (share < MERGE_BYTES ? share : MERGE_BYTES) / gj_merge_row_bytes(join) + 1;
	int64_t count = join->probe.count;
	GjJoin stripe = *join;

	if (layout->partitions == 1 || (join->kind != GJ_JOB_NEAREST && join->kind != GJ_JOB_COUNTS))
	{
		gj_match_blocks(run, join, layout);
		return;
	}
	for (int64_t begin = 0; begin < count && !gj_run_stopped(run); begin += rows)
		if (gj_rows_slice(run, &join->probe, join->stride, begin,
						  begin + rows < count ? begin + rows : count, &stripe.probe))
		{
			match_merged(run, &stripe, layout, (double) stripe.probe.count / (double) count);
			gj_run_free(run, stripe.probe.chunks);
		}
}

static void
hold_batch(void *context, const void *rows, int64_t count)
{
	Spool *spool = context;
	Held *batch = gj_run_alloc(spool->run, sizeof(Held) + count * spool->row_bytes);

	if (batch == NULL)
		return;
	batch->next = spool->batches;
	batch->count = count;
	memcpy(batch->rows, rows, count * spool->row_bytes);
	spool->batches = batch;
}

static void
publish_held(Spool *spool)
{
	GjWriter writer = gj_writer(spool->run, spool->row_bytes);

	for (Held *batch = spool->batches, *next; batch != NULL; batch = next)
	{
		for (int64_t row = 0; row < batch->count && !gj_run_stopped(spool->run); row++)
			gj_writer_put(&writer, batch->rows + row * spool->row_bytes);
		next = batch->next;
		gj_run_free(spool->run, batch);
	}
	gj_writer_finish(&writer);
}

void
gj_split_match_in_turn(GjRun *run, const GjJoin *join, const GjLayout *layout,
					   pthread_mutex_t *turn)
{
	Spool spool = {run, gj_result_bytes(join->kind), NULL};
	GjRun *step = gj_run_collect(run, spool.row_bytes, hold_batch, &spool);

	if (step == NULL)
		return;
	pthread_mutex_lock(turn);
	gj_split_match(step, join, layout);
	pthread_mutex_unlock(turn);
	gj_run_destroy(step);
	publish_held(&spool);
}
