/*
 * fused.c
 *		The path and the plan of a GpuJoinScan that counts pairs.
 *
 * The node returns about a row for each left id, which is too little work for parallel workers. The
 * tables are still read in parallel.
 */
#include "postgres.h"

#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "nodes/function/exec/join_scan.h"
#include "nodes/function/plan/path.h"
#include "nodes/shared/plan/aggregate_hook.h"

#define LEFT_ID_COLUMN 1

/* The path's custom_private is the left id, if it is needed, and then the aggregates. */
static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	const RangeTblFunction *function = linitial(planner_rt_fetch(rel->relid, root)->functions);
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = targets;
	plan->flags = path->flags;
	plan->custom_exprs = list_make1(copyObject(function->funcexpr));
	plan->custom_scan_tlist = add_to_flat_tlist(NIL, path->custom_private);
	plan->custom_private = list_make1(
		makeBoolean(path->custom_private != NIL && IsA(linitial(path->custom_private), Var)));
	plan->methods = &gj_join_scan_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = GJ_JOIN_SCAN_NAME,
	.PlanCustomPath = make_plan,
};

/* No column of the result is ever NULL, so to count one is to count rows. */
static const char *
find_obstacle(const GjAggregation *aggregation)
{
	ListCell *cell;

	if (aggregation->input->baserestrictinfo != NIL)
		return "The query filters the function's rows.";
	if (!gj_only_counts(aggregation))
		return "A distance join can only count rows or columns.";
	foreach (cell, gj_columns_in(aggregation->aggregates))
		if (!IsA(lfirst(cell), Var))
			return "The query counts an expression.";
	foreach (cell, gj_columns_in(aggregation->columns->exprs))
		if (!IsA(lfirst(cell), Var) || ((Var *) lfirst(cell))->varattno != LEFT_ID_COLUMN)
			return "The query groups by more than left_id.";
	return NULL;
}

static const char *
fuse(GjAggregation *aggregation, void *note)
{
	CustomPath *path = note;
	List *ids = gj_columns_in(aggregation->columns->exprs);
	const char *obstacle = find_obstacle(aggregation);

	if (obstacle != NULL)
		return obstacle;
	path->path.total_cost = path->path.startup_cost;
	path->custom_private = list_concat(
		ids, gj_set_fused_target(aggregation, &path->path, ids != NIL ? aggregation->groups : 1));
	path->methods = &path_methods;

	/* The other paths run the same join, and return every pair. */
	aggregation->output->pathlist = NIL;
	gj_add_fused_path(aggregation, &path->path);
	return NULL;
}

void
gj_note_pair_scan(PlannerInfo *root, const CustomPath *path)
{
	gj_note_fusable(root, path->path.parent, fuse, path, sizeof(*path));
}
