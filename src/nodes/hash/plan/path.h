/*
 * path.h
 *		Offering GpuHashJoin for a join on equal keys.
 */
#ifndef GPUJOIN_NODES_HASH_PLAN_PATH_H
#define GPUJOIN_NODES_HASH_PLAN_PATH_H

#include "nodes/hash/plan/candidate.h"

/* Makes a candidate's serial path and then any partial ones, without adding them to the join. */
extern List *gj_hash_join_paths(const GjHashCandidate *candidate);

/* Adds the node's paths for one order of a join, or says why not under gpujoin.explain_choice. */
extern void gj_add_hash_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
							  RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

#endif
