/*
 * sink.h
 *		Moving the FROM list and the WHERE clause of a query level into a subquery of their own.
 */
#ifndef GPUJOIN_REWRITES_SINK_H
#define GPUJOIN_REWRITES_SINK_H

#include "nodes/parsenodes.h"

/*
 * Changes a SELECT that is not yet planned, in place, to read from one new subquery. That has the
 * level's FROM and WHERE, and returns the columns that the rest of the level uses. It is the first
 * entry of the level's range table. WITH queries go with it, unless the rest could read them. The
 * level's expressions are replaced with copies, so pointers into them go stale.
 *
 * Returns the subquery, or NULL with nothing changed: for a write, a row lock, a set operation, and
 * grouping sets over a join with USING.
 */
extern Query *gj_sink_from(Query *level);

/*
 * Appends a sort key to a subquery from gj_sink_from(). key is an expression of the level as it is
 * after that call, with none of its aggregates, window functions or grouped columns. order gives
 * the operators and the place of NULLs.
 */
extern void gj_sink_sort_key(Query *subquery, Node *key, const SortGroupClause *order);

#endif
