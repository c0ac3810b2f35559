/*
 * path.h
 *		Offering GpuKnnJoin for a join with a lateral subquery.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_PATH_H
#define GPUJOIN_NODES_KNN_PLAN_PATH_H

#include "nodes/pathnodes.h"

/* Adds the node's paths for one order of a join, or says why not under gpujoin.explain_choice. */
extern void gj_add_knn_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
							 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

#endif
