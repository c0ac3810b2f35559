/*
 * inner_copy.h
 *		One copy of the inner rows for both the engine and PostgreSQL's own plan.
 *
 * An inner plan that is volatile, or that has a subquery or a function, may give other rows if it
 * is run again. So it is run once, as far as either reader asks, into a tuplestore.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_INNER_COPY_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_INNER_COPY_H

#include "nodes/shared/exec/side.h"

typedef struct GjInnerCopy GjInnerCopy;

/* Makes the copy the source of the inner side, and of the native plan's inner JoinInput. */
extern GjInnerCopy *gj_inner_copy_begin(GjMatchSide *inner, PlanState *native);

extern void gj_inner_copy_end(GjInnerCopy *copy);

#endif
