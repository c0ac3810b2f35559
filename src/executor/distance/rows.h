/*
 * rows.h
 *		The state of a GpuDistanceJoin, and its next row.
 */
#ifndef GPUJOIN_DISTANCE_ROWS_H
#define GPUJOIN_DISTANCE_ROWS_H

#include "executor/match/matcher.h"

typedef enum GjJoinStep
{
	GJ_STEP_FILL,
	GJ_STEP_MATCHES,
	GJ_STEP_UNSEEN,
	GJ_STEP_UNMATCHED
} GjJoinStep;

/* What is known of the threshold for a pair, or for all pairs with a uniform row. */
typedef enum GjVerdict
{
	GJ_VERDICT_OPEN,
	GJ_VERDICT_PASS,
	GJ_VERDICT_FAIL
} GjVerdict;

typedef struct GjDistanceJoin
{
	GjMatcher matcher;
	JoinType type;
	ExprState *before;
	ExprState *threshold;
	ExprState *after;
	bool returns[GJ_SIDE_COUNT]; /* whether the targets or the filters use a side's columns */
	bool only_counts;            /* nothing at all is done with a sure match but to return a row */

	GjJoinStep step;
	int64 loaded[GJ_SIDE_COUNT]; /* the handles in the scan tuple, or 0 */
	bool threshold_called;

	const char *next; /* what is left of the batch */
	const char *end;
	size_t match_bytes;
	double count_below; /* under only_counts, a distance that is sure for all of the block */
	int64 k;            /* of this probe for the nearest, and of the one before */
	int64 earlier_k;
	List *full_rows; /* the indexes of those that got all k */

	int32 row; /* of the block, in the last two steps */
	GjRowClass inner_class;
	GjChunkCursor cursor;
	GjVerdict uniform;
} GjDistanceJoin;

/* NULL at the end. */
extern TupleTableSlot *gj_distance_join_next(GjDistanceJoin *join);

#endif
