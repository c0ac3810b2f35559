/*
 * guards.h
 *		Keeping GpuKnnJoin from errors that the nested loop would not raise.
 *
 * nodes/shared/errors/README.md has the rules. Here PostgreSQL's plan for the subquery is known. A
 * function that returns a string returns why the node cannot be used, as a sentence, or NULL.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_GUARDS_H
#define GPUJOIN_NODES_KNN_PLAN_GUARDS_H

#include "nodes/knn/plan/order.h"

/* The subquery's conditions that the engine must not take as keys. */
extern List *gj_knn_barred_keys(const GjJoinSides *sides, const GjKnnQuery *query,
								const RelOptInfo *lateral);

/* Fills in order's guarded fields, given its match. They do not depend on the outer relation. */
extern const char *gj_knn_guard_subquery(const GjJoinSides *sides, const GjKnnQuery *query,
										 const RelOptInfo *lateral, GjKnnOrder *order);

/* Checks one join of the subquery with an outer relation. */
extern const char *gj_knn_guard_join(PlannerInfo *root, RelOptInfo *outer,
									 const RelOptInfo *lateral, const GjKnnQuery *query,
									 GjKnnOrder *order);

#endif
