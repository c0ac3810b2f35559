/*
 * search.h
 *		Finding the neighbours of a block of outer rows.
 */
#ifndef GPUJOIN_KNN_SEARCH_H
#define GPUJOIN_KNN_SEARCH_H

#include "executor/knn/choose.h"

/* An array that is kept from block to block, and only grows. */
typedef struct GjScratch
{
	void *data;
	size_t bytes;
} GjScratch;

typedef struct GjSearch
{
	GjCandidate *neighbors; /* those of the block's row i begin at i * stride */
	int64 stride;
	int32 *counts;
	int64 reprobes; /* rows sent again, for EXPLAIN */

	/* The rest is for search.c. */
	GjChooser chooser;
	MemoryContext context;
	int64 asked; /* of the engine, in a block's first probe */
	GjScratch count_memory;
	GjScratch neighbor_memory;
	GjScratch candidates; /* of rows that are probed again */
	GjScratch stretches;
	GjScratch pending;
} GjSearch;

/* How many candidates and neighbours a block may have, unless one row needs more. */
#define GJ_KNN_BLOCK_CANDIDATES ((int64) 2 << 20)

extern void gj_search_init(GjSearch *search, GjMatcher *matcher);

/*
 * Builds if need be, and prepares to find k >= 1 neighbours a row. False if there is no inner row.
 * Unless k is fixed, a later call may want more of the same build.
 */
extern bool gj_search_start(GjSearch *search, int64 k, bool k_is_fixed);

/* Reads another block, or returns false. This overwrites the scan tuple. */
extern bool gj_search_next_block(GjSearch *search);

#endif
