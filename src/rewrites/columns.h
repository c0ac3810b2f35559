/*
 * columns.h
 *		Moving expressions and columns between the levels of a query that is not yet planned.
 */
#ifndef GPUJOIN_REWRITES_COLUMNS_H
#define GPUJOIN_REWRITES_COLUMNS_H

#include "nodes/parsenodes.h"

/* The range table entries of its own level that an expression, or a list of them, mentions. */
extern Bitmapset *gj_relations_in(void *expression);

/* Makes a subquery return an expression, unless it does already. It must have no sort key yet. */
extern TargetEntry *gj_add_column(Query *subquery, Expr *expression, const char *name);

/*
 * Makes a subquery return a column of its own range table, and changes the Var in place to refer to
 * that output. index is where the subquery is in the Var's level.
 */
extern void gj_route_column(Var *column, Query *subquery, int index);

/* Appends a sort key, which is an expression of the query itself. */
extern void gj_add_sort_key(Query *query, Expr *key, const SortGroupClause *order);

/*
 * A copy of an expression, for use inside the subquery that is entry index of the expression's
 * level. It must not mention that subquery's whole row.
 */
extern void *gj_move_into(void *expression, int index, Query *subquery);

/* A range table entry for a subquery, and one that only keeps the numbers of those after it. */
extern RangeTblEntry *gj_subquery_entry(Query *subquery, const char *name, bool is_lateral);
extern RangeTblEntry *gj_unused_entry(const char *name);

extern Node *gj_reference_to(int index);

#endif
