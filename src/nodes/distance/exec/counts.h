/*
 * counts.h
 *		The counts of a GpuDistanceJoin with fused aggregates, for one block of outer rows.
 */
#ifndef GPUJOIN_NODES_DISTANCE_EXEC_COUNTS_H
#define GPUJOIN_NODES_DISTANCE_EXEC_COUNTS_H

#include "nodes/shared/exec/join_state.h"

/* One aggregate. */
typedef struct GjCounter
{
	int side;            /* of the column that it counts, or -1 for rows */
	const bool *is_null; /* that column's, in the scan tuple */
	int64 total;         /* of the rows taken since the last result */
} GjCounter;

typedef struct GjRowCounts
{
	GjCounter *counters;
	int count;
	bool reads[GJ_SIDE_COUNT]; /* whether any counts a column of a side */
	Datum *values;             /* their part of the scan tuple */
	bool *nulls;
	bool has_result;

	/* For each outer row, its pairs, and then for each counter those of them that have a NULL. */
	int64 *tallies;
	int32 capacity;
} GjRowCounts;

/* The arguments are columns of the scan tuple, or NULL for count(*). */
extern GjRowCounts *gj_row_counts_create(GjJoinState *join_state, List *arguments);

/* Begins a block of so many rows. */
extern void gj_row_counts_clear(GjRowCounts *counts, int32 rows);

/* Frees the last block's memory. */
extern void gj_row_counts_release(GjRowCounts *counts);

static inline int64 *
gj_row_tally(const GjRowCounts *counts, int64 row)
{
	return counts->tallies + row * (counts->count + 1);
}

/* Adds one pair. If reads[GJ_INNER], its inner row must be in the scan tuple. */
extern void gj_row_counts_add(GjRowCounts *counts, int64 row);

/*
 * Adds an outer row's pairs to the next result. Under a left join, a row with none counts as a pair
 * with NULLs. If reads[GJ_OUTER], the row must be in the scan tuple.
 */
extern void gj_row_counts_take(GjRowCounts *counts, int64 row, bool left_join);

/* Puts that result in the scan tuple, or returns false if it has no row. */
extern bool gj_row_counts_store(GjRowCounts *counts);

#endif
