/*
 * served.h
 *		The pairs of one block by outer row, for a GpuDistanceJoin that serves a subquery.
 */
#ifndef GPUJOIN_NODES_DISTANCE_EXEC_SERVED_H
#define GPUJOIN_NODES_DISTANCE_EXEC_SERVED_H

#include "nodes/shared/exec/join_state.h"

/* In place of a row's count: PostgreSQL's plan is to find its pairs. */
#define GJ_NOT_SERVED (-1)

typedef struct GjServedPairs
{
	int64 *counts; /* by outer row */

	/* The rest is for served.c, and is unused if the subquery returns no column. */
	bool keeps_pairs;
	int32 row_count;
	int32 row_capacity;
	int32 *starts; /* of each row's handles, once they are sorted */
	struct GjServedPair *pairs;
	int64 *handles;
	int32 pair_count;
	int32 pair_capacity;
	int32 next;
} GjServedPairs;

extern GjServedPairs *gj_served_pairs_create(bool keeps_pairs);

/* Forgets all pairs, for a new block with so many rows. With 0, frees the memory too. */
extern void gj_served_pairs_clear(GjServedPairs *served, int32 rows);

/* Adds a pair. If the block has too many to hold, the row is no longer served. */
extern void gj_served_pairs_add(GjServedPairs *served, int32 row, int64 inner_handle);

/* Call after the block's last pair. */
extern void gj_served_pairs_sort(GjServedPairs *served);

/* Goes to a row's first pair, and returns how many it has. */
extern int64 gj_served_pairs_rewind(GjServedPairs *served, int32 row);

/* The inner handle of the next pair. */
extern int64 gj_served_pairs_next(GjServedPairs *served, const GjStore *inner);

#endif
