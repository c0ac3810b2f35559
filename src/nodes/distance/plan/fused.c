/*
 * fused.c
 *		Turning a path of GpuDistanceJoin into one that counts the pairs of each outer row.
 *
 * Its counts are partial even when the query groups by the outer table's primary key, because one
 * snapshot can see a key twice: deleted by another transaction, and inserted again by this one.
 */
#include "postgres.h"

#include "nodes/distance/exec/distance_join.h"
#include "nodes/distance/plan/candidate.h"
#include "nodes/shared/plan/aggregate_hook.h"
#include "nodes/shared/plan/path.h"
#include "support/settings.h"

/* The items of the path's custom_private. The last two are added here. */
enum
{
	OPTIONS,
	MATCH,
	TYPE,
	CONDITIONS, /* the plan's custom_exprs, without the match that will come first */
	FILTERS,
	AGGREGATES,
	BY_ROW
};

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	List *items = path->custom_private;
	List *arguments = NIL;
	CustomScan *plan;
	ListCell *cell;

	foreach (cell, (List *) list_nth(items, AGGREGATES))
		arguments = lappend(arguments, gj_aggregate_argument(lfirst(cell)));
	plan = gj_make_match_plan(path, targets, children, list_nth(items, AGGREGATES),
							  lappend(list_copy(list_nth(items, CONDITIONS)), arguments), NIL,
							  &gj_distance_join_methods);
	plan->custom_private =
		list_make3(list_nth(items, OPTIONS), list_nth(items, TYPE), list_nth(items, BY_ROW));
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.PlanCustomPath = make_plan,
};

static RelOptInfo *
rel_of(const CustomPath *path, GjSide side)
{
	return ((Path *) list_nth(path->custom_paths, side == GJ_INNER))->parent;
}

static const char *
find_obstacle(const GjAggregation *aggregation, const CustomPath *path)
{
	JoinType type = intVal(list_nth(path->custom_private, TYPE));
	ListCell *cell;

	if (type != JOIN_INNER && type != JOIN_LEFT)
		return "A semi or anti join on a distance returns no pairs as it is.";
	if (list_nth(path->custom_private, FILTERS) != NIL)
		return "The query filters the result of the outer join.";
	if (!gj_only_counts(aggregation))
		return "A distance join can only count rows or columns.";
	foreach (cell, aggregation->aggregates)
		if (!gj_has_columns(rel_of(path, GJ_OUTER), lfirst(cell)) &&
			!gj_has_columns(rel_of(path, GJ_INNER), lfirst(cell)))
			return "The query counts an expression.";
	if (!gj_has_columns(rel_of(path, GJ_OUTER), aggregation->columns->exprs))
		return "The query groups by more than the outer side of the join.";
	return NULL;
}

/* Has the engine count the pairs that surely pass, if the node has no condition to test. */
static void
let_engine_count(List *items)
{
	GjMatchPlan match = gj_unpack_match(list_nth(items, OPTIONS), list_nth(items, MATCH));
	List *conditions = list_nth(items, CONDITIONS);

	match.options.counted = list_nth(conditions, GJ_DISTANCE_BEFORE - 1) == NIL &&
							list_nth(conditions, GJ_DISTANCE_AFTER - 1) == NIL;
	linitial(items) = gj_pack_options(&match);
}

static const char *
fuse(GjAggregation *aggregation, void *note)
{
	CustomPath *custom = note;
	Path *path = &custom->path;
	const RelOptInfo *outer = rel_of(custom, GJ_OUTER);
	const char *obstacle = find_obstacle(aggregation, custom);
	double rows = Min(outer->rows / gj_parallel_divisor(path->parallel_workers), path->rows);
	bool by_row = aggregation->columns->exprs != NIL;
	List *items = list_copy(custom->custom_private);

	if (obstacle != NULL)
		return obstacle;
	let_engine_count(items);

	/* This much of a forced join's cost was for returning its pairs. */
	if (gj_force)
		path->total_cost -= (GJ_ROW_COST + path->pathtarget->cost.per_tuple) * path->rows;
	items = lappend(items, gj_set_fused_target(aggregation, path, by_row ? rows : 1));
	custom->custom_private = lappend(items, makeBoolean(by_row));
	custom->methods = &path_methods;
	gj_add_fused_path(aggregation, path);
	return NULL;
}

void
gj_note_distance_path(PlannerInfo *root, const CustomPath *path)
{
	gj_note_fusable(root, path->path.parent, fuse, path, sizeof(*path));
}
