/*
 * path.h
 *		Offering GpuDistanceJoin for a join on a distance threshold.
 */
#ifndef GPUJOIN_NODES_DISTANCE_PLAN_PATH_H
#define GPUJOIN_NODES_DISTANCE_PLAN_PATH_H

#include "nodes/pathnodes.h"

/* Adds the node's paths for one order of a join, or says why not under gpujoin.explain_choice. */
extern void gj_add_distance_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
								  RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

#endif
