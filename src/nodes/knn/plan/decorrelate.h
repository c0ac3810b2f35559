/*
 * decorrelate.h
 *		Taking apart a subquery of the form ... ORDER BY distance LIMIT k.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_DECORRELATE_H
#define GPUJOIN_NODES_KNN_PLAN_DECORRELATE_H

#include "nodes/pathnodes.h"

#include "spellings/nearest_subquery.h"

/*
 * A subquery as a table that does not depend on the outer row, and what is then done for each
 * outer row. The expressions belong to the query around the subquery, and are ready for a plan.
 */
typedef struct GjKnnQuery
{
	Query *table;
	Index table_index; /* in the range table, where gj_knn_plan_table() will put it */
	List *filters;     /* conditions that are correlated or can fail, in PostgreSQL's order */
	bool spares_rows;  /* PostgreSQL's plan may test only some of the table's rows */
	List *sort_keys;
	List *sort_clauses; /* a SortGroupClause for each key */
	List *columns;      /* the subquery's columns that are used, as Vars */
	List *outputs;      /* an expression for each */
	Expr *offset;       /* a bigint, which may be NULL */
	Expr *count;
	bool with_ties;
	Relids overall_join; /* if not NULL, only the first count rows of this join are needed */
} GjKnnQuery;

/* The conditions of the query around a subquery on its rows. They apply after the limit. */
extern List *gj_knn_conditions_on(const RelOptInfo *lateral);

/* Takes apart a lateral subquery that gj_knn_obstacle() passes. Its target must be plain Vars. */
extern GjKnnQuery *gj_knn_decorrelate(PlannerInfo *root, RelOptInfo *lateral);

/*
 * Adds the table to the query as a relation that only the caller knows of, and makes its paths.
 * Then it puts the query's filters in the order of their costs.
 */
extern RelOptInfo *gj_knn_plan_table(PlannerInfo *root, GjKnnQuery *query);

#endif
