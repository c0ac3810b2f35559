/*
 * search.h
 *		Finding the neighbours of the outer rows, a portion at a time.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_SEARCH_H
#define GPUJOIN_NODES_KNN_EXEC_SEARCH_H

#include "nodes/knn/exec/choose.h"
#include "nodes/knn/exec/inbox.h"
#include "nodes/knn/exec/scratch.h"

#define GJ_KNN_EARLY_ROWS 64

/* Outer rows whose neighbours are known. */
typedef struct GjPortion
{
	int32 count;
	const GjOuterRow *rows;
	const int32 *counts;          /* negative for a row that was in an earlier portion */
	const GjCandidate *neighbors; /* those of row i begin at i * stride */
	int64 stride;
} GjPortion;

typedef struct GjSearch
{
	GjPortion portion;
	int64 reprobes; /* rows sent again, for EXPLAIN */

	/* The rest is for search.c. */
	GjChooser chooser;
	GjInbox inbox;
	MemoryContext context;
	int64 asked;  /* of the engine, in a block's first probe */
	int64 stride; /* of the block's neighbours */
	int64 unsettled_by_self;
	int32 usable;       /* of its rows, which are listed in pending */
	bool keeps_order;   /* of the outer rows */
	bool returns_early; /* the block's rows, as they come from the engine */
	bool is_ahead;      /* the matcher's block is the next, and is being probed */
	GjScratch counts;
	GjScratch neighbors;
	GjScratch candidates; /* of rows that are returned early, or probed again */
	GjScratch stretches;
	GjScratch pending;
	GjOuterRow early_rows[GJ_KNN_EARLY_ROWS];
	int32 early_counts[GJ_KNN_EARLY_ROWS];
} GjSearch;

/* How many candidates and neighbours a block may have, unless one row needs more. */
#define GJ_KNN_BLOCK_CANDIDATES ((int64) 2 << 20)

extern void gj_search_init(GjSearch *search, GjJoinState *join_state);

/*
 * Builds if need be, and prepares to find k >= 1 neighbours a row. False if there is no inner row.
 * Unless k is fixed, a later call may want more of the same build.
 */
extern bool gj_search_start(GjSearch *search, int64 k, bool k_is_fixed);

/* Replaces the portion with one that is not empty, or returns false. Overwrites the scan tuple. */
extern bool gj_search_next_portion(GjSearch *search);

/*
 * In place of the count of a row that the engine cannot hold. Its distances may raise an error, so
 * they are not computed until the query asks for the row.
 */
#define GJ_KNN_POSTPONED (-3)

/* Finds the neighbours of such a row of the portion, and returns their count. */
extern int32 gj_search_postponed_row(GjSearch *search, int32 row);

/* Frees the memory of a scan that is over. */
extern void gj_search_release(GjSearch *search);

#endif
