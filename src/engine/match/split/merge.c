/*
 * merge.c
 *		Keeps a count or a heap of neighbours for each probe row, in a hash table by id.
 */
#include "engine/match/split/merge.h"

#include <assert.h>

#include "engine/cpu/heap.h"
#include "engine/join/ids.h"
#include "engine/runtime/parallel.h"

#define SLOTS_PER_ROW 2
#define ROWS_PER_PIECE 16384

typedef struct Row
{
	int64_t id;
	union
	{
		int64_t neighbors;
		GjHeap heap;
	};
} Row;

struct GjMerge
{
	GjRun *run;
	GjJoin join;
	Row *rows;
	GjEntry *entries;
	uint32_t *slots; /* open addressing: one more than a row's number, or 0 */
	uint64_t slot_count;
	int64_t taken; /* pairs that the matchers have counted in the statistics, to be taken off */
};

static int64_t
entries_per_row(const GjJoin *join)
{
	return join->kind == GJ_JOB_NEAREST ? join->k : 0;
}

int64_t
gj_merge_row_bytes(const GjJoin *join)
{
	return (int64_t) (sizeof(Row) + SLOTS_PER_ROW * sizeof(uint32_t) +
					  entries_per_row(join) * sizeof(GjEntry));
}

/* The slot that has this id, or else the free one where it belongs. */
static uint32_t *
find_slot(const GjMerge *merge, int64_t id)
{
	uint64_t at = (gj_id_hash(id) >> 32) * merge->slot_count >> 32;

	while (merge->slots[at] != 0 && merge->rows[merge->slots[at] - 1].id != id)
		at = at + 1 < merge->slot_count ? at + 1 : 0;
	return &merge->slots[at];
}

static void
add_row(GjMerge *merge, int64_t number)
{
	const GjJoin *join = &merge->join;
	const char *record = gj_rows_record(&join->probe, join->stride, number);
	const void *position = gj_record_position(join->grouped, record);
	Row *row = &merge->rows[number];

	row->id = gj_record_id(record);
	if (join->kind == GJ_JOB_NEAREST)
		row->heap = (GjHeap){.entries = merge->entries + number * join->k, .capacity = join->k};
	else
	{
		row->neighbors = -(gj_join_has_shapes(join) ||
						   gj_distance(join->format, position, position) <= join->eps);
		merge->taken -= row->neighbors;
	}
	*find_slot(merge, row->id) = (uint32_t) number + 1;
}

GjMerge *
gj_merge_open(GjRun *run, const GjJoin *join)
{
	int64_t count = join->probe.count;
	GjMerge *merge = gj_run_alloc(run, sizeof(GjMerge) + count * gj_merge_row_bytes(join));

	assert(join->kind == GJ_JOB_NEAREST || join->kind == GJ_JOB_COUNTS);
	if (merge == NULL)
		return NULL;
	*merge = (GjMerge){run, *join, (Row *) (merge + 1), .slot_count = SLOTS_PER_ROW * count};
	merge->entries = (GjEntry *) (merge->rows + count);
	merge->slots = (uint32_t *) (merge->entries + count * entries_per_row(join));
	memset(merge->slots, 0, merge->slot_count * sizeof(uint32_t));
	for (int64_t number = 0; number < count && !gj_run_stopped(run); number++)
		add_row(merge, number);
	return merge;
}

static Row *
find_row(const GjMerge *merge, int64_t id)
{
	uint32_t slot = *find_slot(merge, id);

	if (slot == 0)
		gj_run_fail(merge->run, GJ_ERROR_PROTOCOL, "A row changed while it was being joined.");
	return slot != 0 ? &merge->rows[slot - 1] : NULL;
}

static void
take_counts(GjMerge *merge, const GjCount *counts, int64_t count)
{
	Row *row;

	for (int64_t i = 0; i < count && (row = find_row(merge, counts[i].id)) != NULL; i++)
		row->neighbors += counts[i].neighbors;
}

/* A row's neighbours mostly come together. */
static void
take_neighbors(GjMerge *merge, const GjNeighbor *neighbors, int64_t count)
{
	Row *row = NULL;

	for (int64_t i = 0; i < count; i++)
	{
		GjMatch match = neighbors[i].match;

		if ((row == NULL || row->id != match.left_id) &&
			(row = find_row(merge, match.left_id)) == NULL)
			return;
		gj_prepare_for_ranking(&merge->join, &match.right_id, &match.distance);
		gj_heap_offer(&row->heap, (GjEntry){match.distance, match.right_id});
	}
	merge->taken += count;
}

void
gj_merge_take(void *merge, const void *rows, int64_t count)
{
	if (((GjMerge *) merge)->join.kind == GJ_JOB_NEAREST)
		take_neighbors(merge, rows, count);
	else
		take_counts(merge, rows, count);
}

static void
return_rows(void *context, int thread, int64_t begin, int64_t end)
{
	GjMerge *merge = context;
	GjOutput output = {.run = merge->run};
	int64_t returned = 0;

	(void) thread;
	for (Row *row = merge->rows + begin; row < merge->rows + end; row++)
	{
		GjCount *count;

		if (merge->join.kind == GJ_JOB_NEAREST)
		{
			returned += row->heap.count;
			gj_heap_return_ranked(&row->heap, &merge->join, row->id, &output);
		}
		else if ((count = gj_output_row(&output, sizeof(GjCount))) != NULL)
			*count = (GjCount){row->id, row->neighbors};
	}
	gj_output_flush(&output);
	gj_run_count(merge->run, 0, 0, returned);
}

void
gj_merge_close(GjMerge *merge)
{
	GjRun *run = merge->run;

	if (merge->join.kind == GJ_JOB_NEAREST)
		gj_run_count(run, 0, 0, -merge->taken);
	else
		gj_run_count_unreturned(run, -merge->taken);
	if (!gj_run_stopped(run))
		gj_parallel_for(run, merge->join.threads, merge->join.probe.count, ROWS_PER_PIECE,
						return_rows, merge);
	gj_run_free(run, merge);
}
