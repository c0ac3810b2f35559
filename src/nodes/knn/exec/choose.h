/*
 * choose.h
 *		Choosing one outer row's neighbours by the query's own expressions.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_CHOOSE_H
#define GPUJOIN_NODES_KNN_EXEC_CHOOSE_H

#include "nodes/knn/exec/pool.h"

typedef struct GjChooser
{
	GjJoinState *join_state;
	int64 k;               /* at least 1, and no more than there are inner rows */
	bool distance_decides; /* there is no tie-break, and no filter but a threshold */
	bool engine_orders;    /* its first k are the answer, but for odd rows and tiny distances */

	/* The rest is for choose.c. */
	ExprState *filters;
	ExprState *threshold;
	ExprState *first_key;
	GjSorter *sorter;
	GjSorter *tie_sorter; /* if the tie-breaks are columns of the inner row */
	bool has_guarded_key; /* the sorter's first key raises fewer errors than first_key */
	bool has_tie_breaks;
	bool zero_is_least;
	bool nulls_last;
	bool nans_last;

	MemoryContext pool_context;
	GjPool pools[GJ_ROW_EXCLUDED];
	bool expressions_called;
	bool degenerate_is_known;
	bool degenerate_is_null;

	const GjOuterRow *row;
	bool row_is_loaded;
	bool sorting; /* the sorter has rows */
} GjChooser;

extern void gj_chooser_init(GjChooser *chooser, GjJoinState *join_state);
extern void gj_chooser_end(GjChooser *chooser);

/* Forgets the inner rows, which may be built again. */
extern void gj_chooser_reset(GjChooser *chooser);

/*
 * Replaces a row's candidates, where there must be room for k, with its neighbours in order, and
 * returns their number. The candidates are the engine's nearest, in its order. If they are not all
 * that it has, and do not settle the answer, this returns -1. A row that is not usable has none.
 */
extern int64 gj_choose(GjChooser *chooser, const GjOuterRow *row, GjCandidate *candidates,
					   int64 count, bool complete);

#endif
