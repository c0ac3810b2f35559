/*
 * choose.h
 *		Choosing one outer row's neighbours by the query's own expressions.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_CHOOSE_H
#define GPUJOIN_NODES_KNN_EXEC_CHOOSE_H

#include "nodes/knn/exec/cutoff.h"
#include "nodes/knn/exec/pool.h"

typedef struct GjChooser
{
	GjJoinState *join_state;
	int64 k;               /* at least 1, and no more than there are inner rows */
	bool distance_decides; /* there is no tie-break, and no filter but a threshold */
	bool engine_orders; /* the engine's order of usable rows is the query's, tiny distances aside */
	bool with_ties;     /* rows that equal the k-th in all keys are neighbours too */
	bool is_overall;    /* only the k closest pairs of the whole join are needed */
	GjCandidate *chosen; /* the neighbours from the last call */

	/* The rest is for choose.c. */
	ExprState *filters;
	ExprState *threshold;
	ExprState *first_key;
	GjSorter *sorter;
	GjSorter *tie_sorter; /* sorts by the tie-breaks alone, if all are inner columns; or NULL */
	bool has_guarded_key; /* the sorter's first key raises fewer errors than first_key */
	bool has_tie_breaks;
	bool zero_is_least;
	bool nulls_last;
	bool nans_last;

	MemoryContext pool_context;
	GjPool pools[GJ_ROW_EXCLUDED];
	bool expressions_called; /* the threshold and first_key have been evaluated once */
	bool degenerate_is_known;
	bool degenerate_is_null; /* first_key gives NULL for a degenerate row, and not NaN */

	const GjOuterRow *row;
	double shape_slack; /* of that row; 0 if neither it nor any inner row is a shape */
	bool row_is_loaded;
	int64 sorting; /* rows in the sorter */
	GjCutoff cutoff;
	GjCandidate *spare; /* for neighbours that may not fit in the caller's array */
	int64 spare_room;
} GjChooser;

extern void gj_chooser_init(GjChooser *chooser, GjJoinState *join_state);
extern void gj_chooser_end(GjChooser *chooser);

/* Forgets the inner rows, which may be built again. k is the next scan's limit, or 0. */
extern void gj_chooser_reset(GjChooser *chooser, int64 k);

/* Whether the number of a row's neighbours has little to do with k. */
static inline bool
gj_chooser_is_uneven(const GjChooser *chooser)
{
	return chooser->with_ties || chooser->is_overall;
}

/*
 * Replaces an outer row's candidates with its neighbours in order, and returns their number, which
 * is at most k. The array must have room for k. The candidates are the engine's nearest, in its
 * order, and a row that is not usable has none. complete says that the engine has no more. If it
 * has, and these do not settle the answer, this returns -1.
 *
 * If gj_chooser_is_uneven(), the array needs no spare room, ties may make more than k neighbours,
 * and they are left in chooser->chosen, which may be another array.
 */
extern int64 gj_choose(GjChooser *chooser, const GjOuterRow *row, GjCandidate *candidates,
					   int64 count, bool complete);

/* The same from all inner rows, without the engine. It needs gj_chooser_is_uneven(). */
extern int64 gj_choose_from_all(GjChooser *chooser, const GjOuterRow *row);

#endif
