/*
 * pairs.h
 *		The pairs of a self-join, as a list for each row of the later rows near it.
 *
 * Rows are known by their ranks. The lists need no sort, and a thinning reads only those of the
 * rows that it keeps.
 */
#ifndef GPUJOIN_ENGINE_JOBS_THIN_PAIRS_H
#define GPUJOIN_ENGINE_JOBS_THIN_PAIRS_H

#include <stdatomic.h>

#include "engine/runtime/run.h"

#define GJ_NO_PAIR UINT32_MAX

typedef struct GjListedPair
{
	uint32_t later;
	uint32_t next; /* the index of another pair of the earlier row, or GJ_NO_PAIR */
} GjListedPair;

typedef struct GjPairLists
{
	GjRun *run;
	int64_t first_rank;
	_Atomic uint32_t *heads; /* by rank, from the first */
	GjListedPair *pairs;
	int64_t capacity;
	int64_t most;
	int64_t count; /* above most if they did not all fit */
	int64_t batch; /* the index of the first pair of the batch in hand */
} GjPairLists;

/*
 * Makes empty lists for the ranks [begin, end), with room for about so many pairs at first, and
 * never for more than "most", which is below GJ_NO_PAIR. Returns false if the run has stopped.
 */
extern bool gj_pair_lists_init(GjPairLists *lists, GjRun *run, int64_t begin, int64_t end,
							   double expected, int64_t most);

/* GjStepJoin.admit and GjStepJoin.take, for batches of GjMatch with the earlier row on the left. */
extern bool gj_pair_lists_admit(void *context, int64_t count);
extern void gj_pair_lists_take(void *context, const void *rows, int64_t begin, int64_t end);

extern void gj_pair_lists_free(GjPairLists *lists);

/* The index of a row's first pair, or GJ_NO_PAIR. */
static inline uint32_t
gj_first_pair(const GjPairLists *lists, int64_t rank)
{
	return atomic_load_explicit(&lists->heads[rank - lists->first_rank], memory_order_relaxed);
}

#endif
