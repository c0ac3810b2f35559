/*
 * rows.h
 *		The state of a GpuDistanceJoin, and its next row.
 */
#ifndef GPUJOIN_NODES_DISTANCE_EXEC_ROWS_H
#define GPUJOIN_NODES_DISTANCE_EXEC_ROWS_H

#include "nodes/distance/exec/counts.h"

typedef enum GjJoinStep
{
	GJ_STEP_FILL,
	GJ_STEP_MATCHES,
	GJ_STEP_UNSEEN,
	GJ_STEP_UNMATCHED,
	GJ_STEP_COUNTS /* takes the place of the last, if they are fused */
} GjJoinStep;

/* What is known of the threshold for a pair, or for all pairs with a degenerate row. */
typedef enum GjThresholdResult
{
	GJ_THRESHOLD_OPEN,
	GJ_THRESHOLD_PASS,
	GJ_THRESHOLD_FAIL
} GjThresholdResult;

typedef struct GjDistanceJoin
{
	GjJoinState join_state;
	JoinType type;
	ExprState *nearness;
	ExprState *before;
	ExprState *threshold;
	ExprState *after;
	bool returns[GJ_SIDE_COUNT]; /* whether the targets or the filters use a side's columns */
	GjRowCounts *counts;         /* or NULL, unless they are fused */
	bool counts_by_row;

	GjJoinStep step;
	int64 loaded[GJ_SIDE_COUNT]; /* the handles in the scan tuple, or 0 */
	bool threshold_called;

	const char *next; /* what is left of the batch */
	const char *end;
	size_t match_bytes;
	int64 k; /* of this probe for the nearest, and of the one before */
	int64 earlier_k;
	List *full_rows; /* the indexes of those that got all k */

	int32 row; /* of the block, after the matches */
	GjRowClass inner_class;
	GjChunkCursor cursor;
	GjThresholdResult degenerate;
} GjDistanceJoin;

/* NULL at the end. */
extern TupleTableSlot *gj_distance_join_next(GjDistanceJoin *join);

#endif
