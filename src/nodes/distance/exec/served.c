/*
 * served.c
 *		Collecting pairs as the engine finds them, and sorting them by outer row.
 */
#include "postgres.h"

#include "nodes/distance/exec/served.h"

/* More than a node holds of the engine's matches, so only pairs with odd rows can reach it. */
#define MOST_PAIRS (2 << 20)
#define FIRST_CAPACITY 1024

#define PREFETCH_PAIRS 8

typedef struct GjServedPair
{
	int64 handle;
	int32 row;
} GjServedPair;

GjServedPairs *
gj_served_pairs_create(bool keeps_pairs)
{
	GjServedPairs *served = palloc(sizeof(GjServedPairs));

	*served = (GjServedPairs){.counts = palloc(0),
							  .keeps_pairs = keeps_pairs,
							  .starts = palloc(0),
							  .pairs = palloc(0),
							  .handles = palloc(0)};
	return served;
}

static void
resize_pairs(GjServedPairs *served, int32 capacity)
{
	served->pairs = repalloc(served->pairs, capacity * sizeof(GjServedPair));
	served->handles = repalloc(served->handles, capacity * sizeof(int64));
	served->pair_capacity = capacity;
}

void
gj_served_pairs_clear(GjServedPairs *served, int32 rows)
{
	if (rows > served->row_capacity || rows == 0)
	{
		served->counts = repalloc(served->counts, rows * sizeof(int64));
		served->starts = repalloc(served->starts, rows * sizeof(int32));
		served->row_capacity = rows;
	}
	if (rows == 0)
		resize_pairs(served, 0);
	memset(served->counts, 0, rows * sizeof(int64));
	served->row_count = rows;
	served->pair_count = 0;
}

void
gj_served_pairs_add(GjServedPairs *served, int32 row, int64 inner_handle)
{
	Assert(served->counts[row] != GJ_NOT_SERVED);
	served->counts[row] = served->pair_count < MOST_PAIRS ? served->counts[row] + 1 : GJ_NOT_SERVED;
	if (!served->keeps_pairs || served->pair_count == MOST_PAIRS)
		return;
	if (unlikely(served->pair_count == served->pair_capacity))
		resize_pairs(served, Max(2 * served->pair_capacity, FIRST_CAPACITY));
	served->pairs[served->pair_count++] = (GjServedPair){inner_handle, row};
}

void
gj_served_pairs_sort(GjServedPairs *served)
{
	int32 end = 0;

	for (int32 row = 0; row < served->row_count && served->keeps_pairs; row++)
		served->starts[row] = end += (int32) Max(served->counts[row], 0);
	for (int32 i = served->pair_count - 1; i >= 0; i--)
		if (served->counts[served->pairs[i].row] != GJ_NOT_SERVED)
			served->handles[--served->starts[served->pairs[i].row]] = served->pairs[i].handle;
	served->pair_count = end;
}

int64
gj_served_pairs_rewind(GjServedPairs *served, int32 row)
{
	Assert(served->counts[row] != GJ_NOT_SERVED);
	served->next = served->keeps_pairs ? served->starts[row] : 0;
	return served->counts[row];
}

int64
gj_served_pairs_next(GjServedPairs *served, const GjStore *inner)
{
	Assert(served->next < served->pair_count);
	if (served->next + PREFETCH_PAIRS < served->pair_count)
		gj_store_prefetch(inner, served->handles[served->next + PREFETCH_PAIRS]);
	return served->handles[served->next++];
}
