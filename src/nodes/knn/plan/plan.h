/*
 * plan.h
 *		From a path of GpuKnnJoin to its plan.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_PLAN_H
#define GPUJOIN_NODES_KNN_PLAN_PLAN_H

#include "nodes/extensible.h"

#include "nodes/knn/plan/order.h"

typedef struct GjKnnJoin
{
	JoinType type;
	const GjKnnQuery *query;
	const GjKnnOrder *order;
	List *join_filter; /* decides whether a row is matched */
	List *quals;       /* of the rows that an outer join makes */
} GjKnnJoin;

extern const CustomPathMethods gj_knn_path_methods;

/* Adds to a path of gj_make_match_path(), which has its pathkeys, what its plan needs. */
extern void gj_knn_complete_path(CustomPath *path, const GjKnnJoin *join);

#endif
