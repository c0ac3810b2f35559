/*
 * search.h
 *		Finding the neighbours of the outer rows, a portion at a time.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_SEARCH_H
#define GPUJOIN_NODES_KNN_EXEC_SEARCH_H

#include "nodes/knn/exec/choose.h"
#include "nodes/knn/exec/inbox.h"

#define GJ_KNN_EARLY_ROWS 64

/* An array that is kept from block to block, and only grows. */
typedef struct GjScratch
{
	void *data;
	size_t bytes;
} GjScratch;

/* Outer rows whose neighbours are known. */
typedef struct GjPortion
{
	int32 count;
	const GjOuterRow *rows;
	const int32 *counts; /* of neighbours; or GJ_KNN_POSTPONED; or -1 if returned earlier */
	const GjCandidate *neighbors; /* those of row i begin at i * stride */
	int64 stride;
	GjCandidate *const *long_rows; /* those of a row that has more than stride */
} GjPortion;

static inline const GjCandidate *
gj_portion_neighbors(const GjPortion *portion, int32 row)
{
	return unlikely(portion->counts[row] > portion->stride)
			   ? portion->long_rows[row]
			   : portion->neighbors + row * portion->stride;
}

typedef struct GjSearch
{
	GjPortion portion;
	int64 reprobes; /* rows sent again, for EXPLAIN */

	/* The rest is for search.c. */
	GjChooser chooser;
	GjInbox inbox;
	MemoryContext context;
	int64 asked;             /* candidates for each row, in a block's first probe */
	int64 stride;            /* the room for each row in neighbors */
	int64 overall_pairs;     /* the limit, however few inner rows there are */
	int64 unsettled_by_self; /* rows for which the self probe gave too few candidates */
	int32 usable;            /* the block's usable rows, which are listed in pending */
	bool keeps_order;        /* the plan relies on the order of the outer rows */
	bool loads_neighbors;    /* the node reads the rows that it is handed, and prefetches them */
	bool returns_early;      /* the block's rows are returned as they come from the engine */
	bool is_ahead;           /* the join state's block is already the next, and is being probed */
	GjScratch counts;
	GjScratch neighbors;
	GjScratch candidates; /* of rows that are returned early, or probed again */
	GjScratch stretches;
	GjScratch pending;
	GjScratch long_rows;
	MemoryContext long_row_context; /* has the block's long rows */
	int64 long_row_neighbors;       /* how many there are in it */
	GjOuterRow early_rows[GJ_KNN_EARLY_ROWS];
	int32 early_counts[GJ_KNN_EARLY_ROWS];
} GjSearch;

extern void gj_search_init(GjSearch *search, GjJoinState *join_state);

/*
 * Builds if need be, and prepares to find k >= 1 neighbours a row. Returns false if there is no
 * inner row. Unless k_is_fixed, a rescan may ask for more neighbours from the same build.
 */
extern bool gj_search_start(GjSearch *search, int64 k, bool k_is_fixed);

/* Replaces the portion with one that is not empty, or returns false. Overwrites the scan tuple. */
extern bool gj_search_next_portion(GjSearch *search);

/*
 * Stands in a portion for the count of an unsupported outer row. Its distances may raise an error,
 * so they are not computed until the query asks for the row. So are ties that could fill the
 * memory.
 */
#define GJ_KNN_POSTPONED (-3)

/* Finds the neighbours of a row of the portion that is GJ_KNN_POSTPONED, and their count. */
extern int32 gj_search_postponed_row(GjSearch *search, int32 row, const GjCandidate **neighbors);

/* Frees the memory of a scan that is over. */
extern void gj_search_release(GjSearch *search);

#endif
