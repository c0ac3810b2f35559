/*
 * aggregate_hook.h
 *		Offering plans in which a join computes the query's aggregates itself.
 *
 * The planner has thrown most of a join's paths away by the time that it comes to the aggregates.
 * So whoever could fuse them leaves a note while the join is planned, and is called back.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_AGGREGATE_HOOK_H
#define GPUJOIN_NODES_SHARED_PLAN_AGGREGATE_HOOK_H

#include "nodes/shared/plan/aggregation.h"

/* Given its note, calls gj_add_fused_path(), or returns a sentence that says why it cannot. */
typedef const char *(*GjFuse)(GjAggregation *aggregation, void *note);

/* If rel is what the query aggregates, keeps a copy of content to call fuse with later. */
extern void gj_note_fusable(PlannerInfo *root, RelOptInfo *rel, GjFuse fuse, const void *content,
							size_t bytes);

/* Calls back each note left for input, when the planner aggregates input into output. */
extern void gj_add_fused_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
							   GroupPathExtraData *extra);

#endif
