/*
 * held_rows.h
 *		The results of an outer row, kept back until it is known whether the row will be finished.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_HELD_ROWS_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_HELD_ROWS_H

#include "nodes/execnodes.h"

typedef struct GjHeldRows GjHeldRows;

/* For the results of a plan. */
extern GjHeldRows *gj_held_rows_create(PlanState *plan);

/* Keeps a copy of a result. Returns false once those that are kept take too much memory. */
extern bool gj_held_rows_add(GjHeldRows *held, TupleTableSlot *row);

/* The first lets all the rows that are kept go out. The second forgets those that it has not. */
extern void gj_held_rows_release(GjHeldRows *held);
extern void gj_held_rows_drop(GjHeldRows *held);

/* Whether any row has been released, and not yet taken. */
extern bool gj_held_rows_are_due(const GjHeldRows *held);

/* Takes the first of those. It is valid until the next call for these rows. */
extern TupleTableSlot *gj_held_rows_take(GjHeldRows *held);

extern void gj_held_rows_clear(GjHeldRows *held);

#endif
