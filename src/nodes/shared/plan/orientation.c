/*
 * orientation.c
 *		The orientations of a join, its conditions, and the joins that no node can make.
 */
#include "postgres.h"

#include "optimizer/cost.h"

#include "nodes/shared/plan/orientation.h"
#include "support/compat.h"
#include "support/settings.h"

/*
 * The planner calls the join hook for each orientation of two relations. Its own paths from a later
 * call may evict ours, so under gpujoin.force each call considers all orientations.
 */
void
gj_consider_orientations(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
						 JoinType type, JoinPathExtraData *extra,
						 void (*consider)(const GjOrientation *orientation))
{
	JoinType written = extra->sjinfo->jointype;
	bool as_written =
		written == JOIN_INNER || bms_is_subset(extra->sjinfo->min_lefthand, outer->relids);
	bool reversed =
		written == JOIN_INNER || bms_is_subset(extra->sjinfo->min_lefthand, inner->relids);

	if (written == JOIN_SEMI)
	{
		outer = gj_rel_with_duplicates(root, outer);
		inner = gj_rel_with_duplicates(root, inner);
	}
	if (as_written && (type == written || gj_force))
		consider(&(GjOrientation){root,
								  join,
								  {[GJ_OUTER] = outer, [GJ_INNER] = inner},
								  written,
								  extra->restrictlist,
								  *extra->sjinfo});
	if (reversed && gj_force)
		consider(&(GjOrientation){root,
								  join,
								  {[GJ_OUTER] = inner, [GJ_INNER] = outer},
								  written,
								  extra->restrictlist,
								  *extra->sjinfo});
}

GjJoinSides
gj_orientation_sides(const GjOrientation *orientation)
{
	return (GjJoinSides){orientation->root,
						 {orientation->rels[0]->relids, orientation->rels[1]->relids}};
}

bool
gj_is_filter(const GjOrientation *orientation, const RestrictInfo *restriction)
{
	return IS_OUTER_JOIN(orientation->type) &&
		   RINFO_IS_PUSHED_DOWN(restriction, orientation->join->relids);
}

Cost
gj_clause_cost(PlannerInfo *root, void *clause)
{
	QualCost cost;

	cost_qual_eval_node(&cost, clause, root);
	return cost.per_tuple;
}

double
gj_pair_share(PlannerInfo *root, RelOptInfo *outer, RelOptInfo *inner, List *clauses)
{
	SpecialJoinInfo join = {.type = T_SpecialJoinInfo, .jointype = JOIN_INNER};

	join.min_lefthand = join.syn_lefthand = outer->relids;
	join.min_righthand = join.syn_righthand = inner->relids;
	return clauselist_selectivity(root, clauses, 0, JOIN_INNER, &join);
}

List *
gj_insert_by_cost(PlannerInfo *root, List *clauses, Expr *clause)
{
	Cost cost = gj_clause_cost(root, clause);
	int index = list_length(clauses);

	while (index > 0 && gj_clause_cost(root, list_nth(clauses, index - 1)) > cost)
		index--;
	return list_insert_nth(clauses, index, clause);
}

void
gj_sort_restrictions(const GjOrientation *orientation, List **conditions, List **filters)
{
	ListCell *cell;

	*conditions = *filters = NIL;
	foreach (cell, orientation->restrictions)
	{
		RestrictInfo *restriction = lfirst(cell);
		List **list = gj_is_filter(orientation, restriction) ? filters : conditions;

		if (!restriction->pseudoconstant)
			*list = gj_insert_by_cost(orientation->root, *list, restriction->clause);
	}
}

List *
gj_gating_restrictions(const GjOrientation *orientation)
{
	List *gating = NIL;
	ListCell *cell;

	foreach (cell, orientation->restrictions)
		if (lfirst_node(RestrictInfo, cell)->pseudoconstant)
			gating = lappend(gating, lfirst(cell));
	return gating;
}

const char *
gj_orientation_obstacle(const GjOrientation *orientation)
{
	List *inputs = NIL;
	ListCell *cell;

	if (orientation->type == JOIN_FULL)
		return "It cannot make a full join.";
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		if (orientation->rels[side]->cheapest_total_path->param_info != NULL)
			return "One side of the join refers to the other.";
		inputs = list_concat(inputs, orientation->rels[side]->reltarget->exprs);
	}
	if (!GJ_GATES_CUSTOM_JOINS && gj_gating_restrictions(orientation) != NIL)
		return "One of the join's conditions refers to neither side.";
	foreach (cell, inputs)
		if (!IsA(lfirst(cell), Var) && !IsA(lfirst(cell), PlaceHolderVar))
			return "The join is between partitions, and needs their whole rows.";
	foreach (cell, orientation->join->reltarget->exprs)
		if (IS_OUTER_JOIN(orientation->type) && !gj_shares_column(list_make1(lfirst(cell)), inputs))
			return "The outer join must compute a column of a subquery that another may make NULL.";
	return gj_match_obstacle(orientation->root, orientation->join);
}

double
gj_read_seconds(const RelOptInfo *rel)
{
	return rel->cheapest_total_path->total_cost * GJ_SECONDS_PER_COST;
}

void
gj_explain_estimates(const char *node, bool offered, RelOptInfo *const rels[GJ_SIDE_COUNT],
					 double ours, double theirs)
{
	gj_explain_choice(
		node, offered,
		"For %.0f outer and %.0f inner rows it should take %.0f ms, and another plan %.0f ms.",
		rels[GJ_OUTER]->rows, rels[GJ_INNER]->rows, ours * 1000, theirs * 1000);
}

bool
gj_can_share(const RelOptInfo *join, const char *node, int workers, bool inner_fits)
{
	if (!join->consider_parallel || workers == 0)
		return false;
	if (!inner_fits)
		gj_explain_choice(psprintf("Parallel %s", node), false,
						  "The inner rows may not fit in the space that is free in /dev/shm.");
	return inner_fits;
}

Plan *
gj_make_join_plan(CustomPath *path, List *targets, List *children, const CustomScanMethods *methods)
{
	List *items = path->custom_private;
	CustomScan *plan =
		gj_make_match_plan(path, targets, children, NIL, list_nth(items, list_length(items) - 2),
						   llast(items), methods);

	plan->custom_private =
		list_truncate(plan->custom_private, list_length(plan->custom_private) - 2);
	return &plan->scan.plan;
}

static List *
keep_own_paths(List *paths, const CustomPathMethods *methods)
{
	ListCell *cell;

	foreach (cell, paths)
		if (!IsA(lfirst(cell), CustomPath) || ((CustomPath *) lfirst(cell))->methods != methods)
			paths = foreach_delete_current(paths, cell);
	return paths;
}

void
gj_shun_join(RelOptInfo *join)
{
	ListCell *cell;

	foreach (cell, list_concat_copy(join->pathlist, join->partial_pathlist))
	{
		((Path *) lfirst(cell))->startup_cost += disable_cost;
		((Path *) lfirst(cell))->total_cost += disable_cost;
	}
}

void
gj_force_node(RelOptInfo *join, const CustomPathMethods *methods)
{
	gj_explain_choice(methods->CustomName, true, "The setting gpujoin.force is on.");
	join->pathlist = keep_own_paths(join->pathlist, methods);
	join->partial_pathlist = keep_own_paths(join->partial_pathlist, methods);
}
