/*
 * order.h
 *		What the engine can do of a subquery's order and conditions.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_ORDER_H
#define GPUJOIN_NODES_KNN_PLAN_ORDER_H

#include "nodes/knn/plan/decorrelate.h"
#include "spellings/recognize.h"

typedef struct GjKnnOrder
{
	GjMatchPlan match;
	List *filters;   /* the conditions left to the node */
	List *threshold; /* the condition that bounds the distance, as a list; or NIL */

	/* Forms of filters, threshold and the first sort key that raise no new error. */
	List *guarded_filters;
	List *guarded_threshold;
	Expr *guarded_key; /* NULL if the key will do */

	bool descending;
	bool zero_is_least;
} GjKnnOrder;

/* Fills in *order, which must be all zeros. Returns why the node cannot be used, or NULL. */
extern const char *gj_knn_recognize_order(const GjJoinSides *sides, const GjKnnQuery *query,
										  const RelOptInfo *lateral, GjKnnOrder *order);

#endif
