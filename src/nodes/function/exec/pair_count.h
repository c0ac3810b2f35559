/*
 * pair_count.h
 *		The number of pairs that a function's join finds, in all or for each left id.
 */
#ifndef GPUJOIN_NODES_FUNCTION_EXEC_PAIR_COUNT_H
#define GPUJOIN_NODES_FUNCTION_EXEC_PAIR_COUNT_H

#include "functions/result_stream.h"

typedef struct GjPairCount
{
	bool by_left_id;
	bool met_twice; /* the engine counts each pair for both of its rows */
	GjMatch row;    /* the last result, with the count in right_id */
} GjPairCount;

/* The column of the count in a row of gj_pair_count_next(). Its left id is as in any GjMatch. */
#define GJ_PAIR_COUNT_COLUMN ((GjResultColumn){GJ_COLUMN_NUMBER, offsetof(GjMatch, right_id)})

/* Changes a request for pairs into one for their counts. */
extern void gj_pair_count_request(GjPairCount *count, GjSpec *spec);

/* Returns the next count, which is never 0, or NULL at the end. A left id may get several. */
extern const char *gj_pair_count_next(GjPairCount *count, GjResultStream *join);

/* The job's figures, with each pair counted once. */
extern GjStats gj_pair_count_stats(const GjPairCount *count, GjStats stats);

#endif
