/*
 * sorter.h
 *		Ordering inner rows by the query's own sort keys.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_SORTER_H
#define GPUJOIN_NODES_KNN_EXEC_SORTER_H

#include "nodes/execnodes.h"

typedef struct GjCandidate
{
	int64 handle;
	double distance; /* the engine's, or NaN if it is not known */
} GjCandidate;

typedef struct GjSorter GjSorter;

/* Makes a sorter by keys: expressions of the node's scan tuple, each with a SortGroupClause. */
extern GjSorter *gj_sorter_create(PlanState *node, List *keys, List *clauses);
extern void gj_sorter_destroy(GjSorter *sorter);

/* Starts a sort of which only the first wanted rows, at least 1, are needed. */
extern void gj_sorter_begin(GjSorter *sorter, int64 wanted);

/* From now on, the rows that equal the last wanted one in all keys are wanted too. */
extern void gj_sorter_keep_ties(GjSorter *sorter);

/* Adds an inner row's handle, with the keys of the pair that is in the scan tuple. */
extern void gj_sorter_add(GjSorter *sorter, int64 handle);

/* Ends the sort. Writes the wanted rows, with NaN distances, and returns how many there are. */
extern int64 gj_sorter_finish(GjSorter *sorter, GjCandidate *rows);

#endif
