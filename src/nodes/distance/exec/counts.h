/*
 * counts.h
 *		The counts of a GpuDistanceJoin with fused aggregates, for one block of outer rows.
 */
#ifndef GPUJOIN_NODES_DISTANCE_EXEC_COUNTS_H
#define GPUJOIN_NODES_DISTANCE_EXEC_COUNTS_H

#include "nodes/shared/exec/join_state.h"

/* One count(*) or count(column) of the query. */
typedef struct GjCounter
{
	int side;            /* of the column that it counts, or -1 for rows */
	const bool *is_null; /* that column's NULL flag, in the scan tuple */
	int64 total;         /* of the rows taken since the last result */
} GjCounter;

typedef struct GjRowCounts
{
	GjCounter *counters;
	int count;
	bool reads[GJ_SIDE_COUNT]; /* whether any counter counts a column of a side */
	Datum *values;             /* the counters' part of the scan tuple */
	bool *nulls;
	bool has_result; /* some row has been counted since the last result */

	/* For each outer row: its number of pairs, then for each counter how many have a NULL. */
	int64 *tallies;
	int32 capacity;
} GjRowCounts;

/* Makes a counter for each argument: a Var of the scan tuple, or NULL for count(*). */
extern GjRowCounts *gj_row_counts_create(GjJoinState *join_state, List *arguments);

/* Zeroes the tallies, for a new block with the given number of rows. */
extern void gj_row_counts_clear(GjRowCounts *counts, int32 rows);

/* Frees the last block's memory. */
extern void gj_row_counts_release(GjRowCounts *counts);

static inline int64 *
gj_row_tally(const GjRowCounts *counts, int64 row)
{
	Assert(row >= 0 && row < counts->capacity);
	return counts->tallies + row * (counts->count + 1);
}

/* Tallies one pair of a row. If reads[GJ_INNER], its inner row must be in the scan tuple. */
extern void gj_row_counts_add(GjRowCounts *counts, int64 row);

/*
 * Adds an outer row's pairs to the next result. Under a left join, a row with none counts as a pair
 * with NULLs. If reads[GJ_OUTER], the row must be in the scan tuple.
 */
extern void gj_row_counts_take(GjRowCounts *counts, int64 row, bool left_join);

/* Adds a row of the join's result, which is in the scan tuple, to the next result. */
extern void gj_row_counts_take_joined(GjRowCounts *counts);

/* Moves the totals to the scan tuple. Returns false if no row was counted since the last call. */
extern bool gj_row_counts_store(GjRowCounts *counts);

#endif
