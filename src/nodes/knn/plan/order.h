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
	List *threshold; /* the one in the match, if any */

	/* What the node evaluates in place of those two and of the first sort key, lest it fail. */
	List *guarded_filters;
	List *guarded_threshold;
	Expr *guarded_key; /* NULL if the key will do */

	bool descending;
	bool zero_is_least;
} GjKnnOrder;

/* Fills in an order that begins as zeros, or says why not in a sentence. */
extern const char *gj_knn_recognize_order(const GjJoinSides *sides, const GjKnnQuery *query,
										  const RelOptInfo *lateral, GjKnnOrder *order);

#endif
