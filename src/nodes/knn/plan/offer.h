/*
 * offer.h
 *		The costs of a GpuKnnJoin that is legal, and its paths if it is worth having.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_OFFER_H
#define GPUJOIN_NODES_KNN_PLAN_OFFER_H

#include "nodes/knn/plan/plan.h"

/* The inner relation is the lateral subquery's table. */
extern void gj_knn_offer(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *lateral,
						 RelOptInfo *inner, const GjKnnJoin *join);

#endif
