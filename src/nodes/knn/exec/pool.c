/*
 * pool.c
 *		Listing the inner rows of a class, and sorting the list once it is often used.
 *
 * Rows at the same NULL or NaN distance are ordered by the tie-breaks alone. With the list in that
 * order, an outer row takes the first k that pass its filters and looks no further.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "nodes/knn/exec/pool.h"
#include "support/ensure.h"

/* Sorting a pool costs about as much as this many passes over it. */
#define USES_BEFORE_SORTING 3

static void
set_row(GjPool *pool, GjStore *store, int64 index, int64 handle)
{
	CHECK_FOR_INTERRUPTS();
	Assert(handle != 0);
	pool->rows[index] = (GjPoolRow){gj_store_codes(store, handle).group, handle, index};
}

static void
list_rows(GjPool *pool, GjJoinState *join_state, GjRowClass class)
{
	GjStore *store = &join_state->sides[GJ_INNER].store;
	GjChunkCursor cursor = gj_store_scan(store, class);

	pool->count = join_state->inner.rows[class];
	pool->rows = palloc_extended(pool->count * sizeof(GjPoolRow), MCXT_ALLOC_HUGE);
	for (int64 index = 0; index < pool->count; index++)
		set_row(pool, store, index, gj_store_next(store, &cursor));
}

static void
sort_by_tie_breaks(GjPool *pool, GjJoinState *join_state, GjSorter *tie_breaks)
{
	GjCandidate *sorted = palloc_extended(pool->count * sizeof(GjCandidate), MCXT_ALLOC_HUGE);
	int64 count;

	gj_sorter_begin(tie_breaks, pool->count);
	for (int64 index = 0; index < pool->count; index++)
	{
		CHECK_FOR_INTERRUPTS();
		gj_join_state_load(join_state, GJ_INNER, pool->rows[index].handle);
		gj_sorter_add(tie_breaks, pool->rows[index].handle);
	}
	count = gj_sorter_finish(tie_breaks, sorted);
	GJ_ENSURE(count == pool->count);
	for (int64 index = 0; index < pool->count; index++)
		set_row(pool, &join_state->sides[GJ_INNER].store, index, sorted[index].handle);
	pfree(sorted);
}

static int
compare_rows(const void *left, const void *right, void *unused)
{
	const GjPoolRow *a = left;
	const GjPoolRow *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

/* In an arranged pool, counts the rows of smaller groups, and if inclusive of this one too. */
static int64
rows_before(const GjPool *pool, int64 group, bool inclusive)
{
	int64 low = 0;
	int64 high = pool->count;

	while (low < high)
	{
		int64 middle = low + (high - low) / 2;

		if (pool->rows[middle].group < group || (inclusive && pool->rows[middle].group == group))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const GjPoolRow *
gj_pool_rows(GjPool *pool, GjJoinState *join_state, GjRowClass class, GjSorter *tie_breaks,
			 int64 group, int64 *count)
{
	int64 first;

	if (pool->rows == NULL)
		list_rows(pool, join_state, class);
	if (!pool->arranged)
	{
		*count = pool->count;
		if (++pool->uses <= USES_BEFORE_SORTING)
			return pool->rows;
		if (tie_breaks != NULL)
			sort_by_tie_breaks(pool, join_state, tie_breaks);
		qsort_interruptible(pool->rows, pool->count, sizeof(GjPoolRow), compare_rows, NULL);
		pool->arranged = true;
	}
	first = rows_before(pool, group, false);
	*count = rows_before(pool, group, true) - first;
	return pool->rows + first;
}
