/*
 * sorter.h
 *		Ordering inner rows by the query's own sort keys.
 */
#ifndef GPUJOIN_KNN_SORTER_H
#define GPUJOIN_KNN_SORTER_H

#include "nodes/execnodes.h"

typedef struct GjSorter GjSorter;

/* The keys are expressions of the node's scan tuple, each with a SortGroupClause. */
extern GjSorter *gj_sorter_create(PlanState *node, List *keys, List *clauses);
extern void gj_sorter_destroy(GjSorter *sorter);

/* Starts a sort of which only so many rows are wanted. */
extern void gj_sorter_begin(GjSorter *sorter, int64 wanted);

/* Adds the pair of rows that is in the scan tuple. */
extern void gj_sorter_add(GjSorter *sorter, int64 handle);

/* Writes the handles of the first rows, and returns how many there are. */
extern int64 gj_sorter_finish(GjSorter *sorter, int64 *handles);

#endif
