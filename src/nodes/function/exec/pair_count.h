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
	GjMatch row;
} GjPairCount;

/* Where the rows of gj_pair_count_next() have their number. Their left id is a GjMatch's. */
#define GJ_PAIR_COUNT_FIELD ((GjResultColumn){GJ_FIELD_NUMBER, offsetof(GjMatch, right_id)})

/* Changes a request for pairs into one for their counts. */
extern void gj_pair_count_request(GjPairCount *count, GjSpec *spec);

/* As gj_results_next(). No count is zero, and those of one left id add up. */
extern const char *gj_pair_count_next(GjPairCount *count, GjResultStream *join);

/* The job's figures, with each pair counted once. */
extern GjStats gj_pair_count_stats(const GjPairCount *count, GjStats stats);

#endif
