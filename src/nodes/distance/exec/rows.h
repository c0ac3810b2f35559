/*
 * rows.h
 *		The state of a GpuDistanceJoin, and its next row.
 */
#ifndef GPUJOIN_NODES_DISTANCE_EXEC_ROWS_H
#define GPUJOIN_NODES_DISTANCE_EXEC_ROWS_H

#include "nodes/distance/exec/counts.h"
#include "nodes/distance/exec/served.h"

typedef enum GjJoinStep
{
	GJ_STEP_FILL,      /* reading a block of outer rows, and probing with it */
	GJ_STEP_MATCHES,   /* going through the engine's matches */
	GJ_STEP_UNSEEN,    /* trying the pairs with a degenerate or unsupported row */
	GJ_STEP_UNMATCHED, /* returning the rows that had no pair, in a left or anti join */
	GJ_STEP_COUNTS,    /* returning fused counts, in place of GJ_STEP_UNMATCHED */
	GJ_STEP_SERVING    /* returning each outer row, while a subquery reads its pairs */
} GjJoinStep;

/* What is known of the threshold for a pair, or for all pairs with a degenerate row. */
typedef enum GjThresholdResult
{
	GJ_THRESHOLD_OPEN, /* nothing: the query's expression must decide */
	GJ_THRESHOLD_PASS,
	GJ_THRESHOLD_FAIL
} GjThresholdResult;

typedef struct GjDistanceJoin
{
	GjJoinState join_state;
	JoinType type;
	ExprState *nearness; /* distance_join.h describes these four */
	ExprState *before;
	ExprState *threshold;
	ExprState *after;
	bool returns[GJ_SIDE_COUNT]; /* whether the targets or the filters use a side's columns */
	bool loads[GJ_SIDE_COUNT];   /* whether a side's row is needed even of a sure pair */
	GjRowCounts *counts;         /* NULL unless counts are fused */
	bool counts_by_row;
	GjServedPairs *served; /* NULL unless the node serves a subquery */

	GjJoinStep step;
	int64 loaded[GJ_SIDE_COUNT]; /* the handles in the scan tuple: 0 for NULLs, -1 if unknown */
	bool threshold_called;       /* the threshold's expression has been evaluated at least once */

	const char *next; /* what is left of the batch */
	const char *end;
	size_t match_bytes;
	int64 k;         /* in a search for the nearest: how many a row gets from this probe */
	int64 earlier_k; /* and how many it got from the probe before */
	List *full_rows; /* the indexes in the block of the rows that got all k */

	int32 row;              /* the block's current row, in the steps after GJ_STEP_MATCHES */
	GjRowClass inner_class; /* the class of inner rows that the cursor goes through */
	GjChunkCursor cursor;
	GjGroupedRows group; /* in its place, the rows of that class that are left in the row's group */
	GjThresholdResult degenerate; /* shared by the pairs with a degenerate row */
} GjDistanceJoin;

static inline bool
gj_wants_one_match(const GjDistanceJoin *join)
{
	return join->type == JOIN_SEMI || join->type == JOIN_ANTI;
}

extern const GjServingMethods gj_distance_serving_methods;

/* The node's ExecCustomScan: returns its next row, or NULL at the end. */
extern TupleTableSlot *gj_distance_join_next(CustomScanState *node);

#endif
