/*
 * native_join.h
 *		Planning PostgreSQL's own way to do a join, over outer rows that a node hands it.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_PLAN_NATIVE_JOIN_H
#define GPUJOIN_NODES_ADAPTIVE_PLAN_NATIVE_JOIN_H

#include "nodes/shared/plan/orientation.h"

/* Whether a relation's plan may be made and run twice, and gives the same rows each time. */
extern bool gj_is_repeatable(PlannerInfo *root, RelOptInfo *rel);

/*
 * The cheapest nested loop or hash join in an orientation, with a JoinInput in the place of the
 * outer path, and with shares_inner in the place of the inner side too. With workers, it is for one
 * of the processes that share a partial outer path. Returns NULL if there is none.
 */
extern Path *gj_plan_native_join(const GjOrientation *orientation, Path *outer, int workers,
								 bool shares_inner);

/* A copy of a relation, to which paths can be added that the planner will not see. */
extern RelOptInfo *gj_copy_without_paths(const RelOptInfo *rel);

/* Whether the join hook is being called from within gj_plan_native_join(). */
extern bool gj_is_native_join(const RelOptInfo *outer);

/* Makes a native join the third child of a path from gj_make_match_path(). */
extern void gj_attach_native_join(PlannerInfo *root, CustomPath *path, Path *native,
								  GjForecast forecast);

/*
 * Whether nodes are to have a native join. A forced one has none, except to test the switch, to
 * recheck a row that it has locked or changed after a concurrent update, and to search a gpujoin
 * index of the inner relation, if that is given.
 */
extern bool gj_wants_native_join(const PlannerInfo *root, const RelOptInfo *inner);

#endif
