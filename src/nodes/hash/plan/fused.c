/*
 * fused.c
 *		The paths and the plan of a GpuHashJoin with fused aggregates.
 */
#include "postgres.h"

#include "utils/selfuncs.h"

#include "nodes/hash/exec/fused.h"
#include "nodes/hash/exec/hash_join.h"
#include "nodes/hash/plan/fused.h"
#include "nodes/hash/plan/fused_layout.h"
#include "nodes/hash/plan/path.h"
#include "nodes/shared/plan/aggregate_hook.h"
#include "support/settings.h"

/* The path's custom_private ends with the node's expressions and the aggregates. */
static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	List *items = path->custom_private;
	CustomScan *plan =
		gj_make_match_plan(path, targets, children, llast(items),
						   list_nth(items, list_length(items) - 2), NIL, &gj_hash_join_methods);

	plan->custom_private = list_truncate(plan->custom_private, GJ_FUSED_COUNTS + 1);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = GJ_HASH_JOIN_NAME,
	.PlanCustomPath = make_plan,
};

/* Takes a path that returns pairs, and keeps its children and its match. */
static void
add_fused_path(GjAggregation *aggregation, const GjHashCandidate *candidate,
			   const GjFusedLayout *layout, CustomPath *custom)
{
	Path *path = &custom->path;
	List *aggregates =
		gj_set_fused_target(aggregation, path, Min(candidate->fused_rows, path->rows));
	List *items = list_make5(makeInteger(candidate->orientation.type), candidate->keys.widths,
							 gj_pack_bytes(&layout->equality, sizeof(layout->equality)),
							 layout->values, layout->counts);
	List *expressions =
		list_make2(candidate->keys.equalities, list_make2(layout->columns[0], layout->columns[1]));

	custom->custom_private = list_concat(list_truncate(custom->custom_private, 2),
										 list_concat(items, list_make2(expressions, aggregates)));
	custom->methods = &path_methods;
	gj_add_fused_path(aggregation, path);
}

static const char *
fuse(GjAggregation *aggregation, void *note)
{
	GjHashCandidate *candidate = note;
	GjFusedLayout layout;
	const char *obstacle = gj_lay_out_fused_job(aggregation, candidate, &layout);
	ListCell *cell;

	if (candidate->keys.rechecks != NIL)
		return "The join's keys are only hashed, so each pair must be checked.";
	if (candidate->keys.others != NIL || candidate->filters != NIL)
		return "The join has a condition besides its keys.";
	if (obstacle != NULL)
		return obstacle;

	candidate->fused_rows =
		estimate_num_groups(aggregation->root, gj_columns_in(aggregation->columns->exprs),
							aggregation->input->rows, NULL, NULL);
	gj_estimate_hash_join(candidate);
	if (!gj_force && !gj_hash_join_pays(candidate))
		return "The join would not be clearly faster than PostgreSQL's.";
	foreach (cell, gj_hash_join_paths(candidate))
		add_fused_path(aggregation, candidate, &layout, lfirst(cell));
	return NULL;
}

void
gj_note_hash_candidate(const GjHashCandidate *candidate)
{
	gj_note_fusable(candidate->orientation.root, candidate->orientation.join, fuse, candidate,
					sizeof(*candidate));
}
