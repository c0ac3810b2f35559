/*
 * knn_join.h
 *		What the planner tells GpuKnnJoin, beyond the match of spellings/match_plan.h.
 *
 * The scan tuple ends with the columns of the subquery that the node stands for.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_KNN_JOIN_H
#define GPUJOIN_NODES_KNN_EXEC_KNN_JOIN_H

#include "nodes/extensible.h"

#include "nodes/shared/node_names.h"

/* The items of custom_exprs. */
typedef enum GjKnnExpression
{
	GJ_KNN_SORT_KEYS = 1,
	GJ_KNN_CONDITIONS,  /* all of the subquery's correlated conditions, for EXPLAIN */
	GJ_KNN_FILTERS,     /* those that the engine does not apply */
	GJ_KNN_THRESHOLD,   /* the condition that bounds the distance, as a list; or NIL */
	GJ_KNN_OUTPUTS,     /* an expression for each of the subquery's columns */
	GJ_KNN_JOIN_FILTER, /* comes after the limit */
	GJ_KNN_OFFSET,
	GJ_KNN_COUNT,
	GJ_KNN_GUARDED_KEY /* sorts in place of the first key, with fewer errors; or NULL */
} GjKnnExpression;

/* The items of custom_private. */
typedef enum GjKnnOption
{
	GJ_KNN_SORT_CLAUSES = 1,
	GJ_KNN_JOIN_TYPE,
	GJ_KNN_DESCENDING,    /* the first key is a similarity */
	GJ_KNN_ZERO_IS_LEAST, /* the first key is a float8 that is never negative */
	GJ_KNN_KEEPS_ORDER,   /* of the outer rows, which the plan above may rely on */
	GJ_KNN_WITH_TIES,
	GJ_KNN_OVERALL /* the plan above needs only as many pairs in all as the limit, the closest */
} GjKnnOption;

static inline void *
gj_knn_expression(const PlanState *node, GjKnnExpression which)
{
	return list_nth(((CustomScan *) node->plan)->custom_exprs, which);
}

static inline void *
gj_knn_option(const PlanState *node, GjKnnOption which)
{
	return list_nth(((CustomScan *) node->plan)->custom_private, which);
}

extern const CustomScanMethods gj_knn_join_methods;

#endif
