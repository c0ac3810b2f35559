/*
 * ranked_paths.h
 *		What the planner must do differently for a subquery that a rewrite has added.
 */
#ifndef GPUJOIN_REWRITES_RANKED_PATHS_H
#define GPUJOIN_REWRITES_RANKED_PATHS_H

#include "nodes/pathnodes.h"

/* How many times this process has found such a join to be much faster than forming all pairs. */
extern uint64 gj_ranked_joins_favoured;

/* Keeps a table's indexes from giving such a subquery its order, which must be exact. */
extern void gj_keep_order_exact(PlannerInfo *root, RelOptInfo *table);

/* Gives the node's paths for a join with such a subquery costs that compare with the original's. */
extern void gj_weigh_ranked_join(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
								 RelOptInfo *inner);

#endif
