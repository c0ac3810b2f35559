/*
 * native_join.c
 *		Having PostgreSQL plan a join once more, between copies of its relations.
 *
 * The copy of the outer relation has a JoinInput as its only path. So the planner's own rules
 * choose the inner path, with any index, Memoize or Material, and give the cost of its own plan.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "nodes/adaptive/exec/input.h"
#include "nodes/adaptive/plan/native_join.h"
#include "nodes/index_scan/plan/path.h"
#include "nodes/shared/node_names.h"
#include "support/compat.h"
#include "support/settings.h"

static bool
is_steady(List *restrictions, List *expressions)
{
	ListCell *cell;

	foreach (cell, restrictions)
		expressions = lappend(list_copy(expressions), lfirst_node(RestrictInfo, cell)->clause);
	return !contain_volatile_functions((Node *) expressions) &&
		   !contain_subplans((Node *) expressions);
}

/* A subquery's plan must not be finished twice, since that shifts its range table in place. */
static bool
is_repeatable_item(PlannerInfo *root, int index)
{
	const RelOptInfo *rel = root->simple_rel_array[index];
	const RangeTblEntry *entry = planner_rt_fetch(index, root);
	ListCell *cell;

	if (rel == NULL)
		return true; /* an outer join, or a partition that was pruned */
	if (!is_steady(rel->baserestrictinfo, rel->reltarget->exprs))
		return false;
	if (!entry->inh)
		return (entry->rtekind == RTE_CTE && !entry->self_reference) ||
			   (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_FOREIGN_TABLE &&
				entry->tablesample == NULL);
	foreach (cell, root->append_rel_list)
	{
		const AppendRelInfo *child = lfirst(cell);

		if ((int) child->parent_relid == index &&
			!is_repeatable_item(root, (int) child->child_relid))
			return false;
	}
	return true;
}

bool
gj_is_repeatable(PlannerInfo *root, RelOptInfo *rel)
{
	for (int index = -1; (index = bms_next_member(rel->relids, index)) >= 0;)
		if (!is_repeatable_item(root, index) ||
			(!IS_SIMPLE_REL(rel) && root->simple_rel_array[index] != NULL &&
			 !is_steady(root->simple_rel_array[index]->joininfo, rel->reltarget->exprs)))
			return false;
	return true;
}

static Plan *
make_input_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
				List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = targets;
	plan->custom_scan_tlist = copyObject(make_tlist_from_pathtarget(path->path.pathtarget));
	plan->methods = &gj_join_input_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods input_methods = {
	.CustomName = GJ_JOIN_INPUT_NAME,
	.PlanCustomPath = make_input_plan,
};

RelOptInfo *
gj_copy_without_paths(const RelOptInfo *rel)
{
	RelOptInfo *copy = makeNode(RelOptInfo);

	*copy = *rel;
	copy->pathlist = copy->partial_pathlist = copy->cheapest_parameterized_paths = NIL;
	copy->cheapest_total_path = copy->cheapest_startup_path = NULL;
	gj_forget_derived_rels(copy);
	copy->ppilist = NIL;
	copy->fdwroutine = NULL;
	return copy;
}

/* A copy of a path's relation whose only path is a JoinInput, with the same rows and costs. */
static RelOptInfo *
make_input_rel(const Path *path, int workers)
{
	RelOptInfo *rel = gj_copy_without_paths(path->parent);
	CustomPath *input = makeNode(CustomPath);
	double share = gj_parallel_divisor(path->parallel_workers) / gj_parallel_divisor(workers);

	input->path = *path;
	input->path.type = T_CustomPath;
	input->path.pathtype = T_CustomScan;
	input->path.parent = rel;
	input->path.pathtarget = copy_pathtarget(path->pathtarget);
	input->path.parallel_aware = false;
	input->path.parallel_workers = 0;
	input->path.pathkeys = NIL;
	input->path.rows = clamp_row_est(path->rows * share);
	input->path.total_cost = path->startup_cost + (path->total_cost - path->startup_cost) * share;
	input->methods = &input_methods;

	rel->pathlist = list_make1(input);
	rel->cheapest_parameterized_paths = list_make1(input);
	rel->cheapest_total_path = rel->cheapest_startup_path = &input->path;
	return rel;
}

bool
gj_is_native_join(const RelOptInfo *outer)
{
	const Path *path = outer->cheapest_total_path;

	return path != NULL && IsA(path, CustomPath) &&
		   ((const CustomPath *) path)->methods == &input_methods;
}

/*
 * Adds the inputs' columns that an expression uses. The node computes any placeholder of this join.
 */
static void
add_used_columns(PathTarget *target, Node *expression, List *inputs)
{
	ListCell *cell;

	foreach (cell, pull_var_clause(expression, PVC_INCLUDE_PLACEHOLDERS))
		if (!gj_shares_column(list_make1(lfirst(cell)), inputs))
			add_used_columns(target, (Node *) lfirst_node(PlaceHolderVar, cell)->phexpr, inputs);
		else if (!gj_shares_column(list_make1(lfirst(cell)), target->exprs))
			add_column_to_pathtarget(target, lfirst(cell), 0);
}

static void
add_native_paths(const GjOrientation *orientation, RelOptInfo *join, RelOptInfo *outer,
				 RelOptInfo *inner)
{
	SpecialJoinInfo description = orientation->description;
	bool merges = enable_mergejoin;

	/* A merge join would sort all the outer rows before it joined one. */
	enable_mergejoin = false;
	gj_forbid_merge_joins(join);
	PG_TRY();
	{
		add_paths_to_joinrel(orientation->root, join, outer, inner, orientation->type, &description,
							 orientation->restrictions);
	}
	PG_FINALLY();
	{
		enable_mergejoin = merges;
	}
	PG_END_TRY();
}

/*
 * PostgreSQL's own plan may be a hash join, whose keys keep the other conditions from failing. A
 * nested loop tests its conditions in the order of their costs, so the keys get none.
 */
static Path *
test_keys_first(Path *native, List *keys)
{
	JoinPath *join = (JoinPath *) native;
	ListCell *cell;

	join->joinrestrictinfo = list_copy(join->joinrestrictinfo);
	foreach (cell, join->joinrestrictinfo)
		if (list_member(keys, lfirst_node(RestrictInfo, cell)->clause))
		{
			lfirst(cell) = memcpy(makeNode(RestrictInfo), lfirst(cell), sizeof(RestrictInfo));
			lfirst_node(RestrictInfo, cell)->eval_cost = (QualCost){0};
		}
	return native;
}

Path *
gj_plan_native_join(const GjOrientation *orientation, Path *outer, int workers, bool shares_inner)
{
	RelOptInfo *join = gj_copy_without_paths(orientation->join);
	RelOptInfo *inner = orientation->rels[GJ_INNER];
	Path *inner_path = workers > 0 ? get_cheapest_parallel_safe_total_inner(inner->pathlist)
								   : gj_whole_input(inner, orientation->keeps_inner_order);
	Path *cheapest = inner->cheapest_total_path;
	List *candidates = inner->cheapest_parameterized_paths;
	bool must_be_safe = workers > 0 && bms_is_empty(inner->lateral_relids);
	ListCell *cell;

	if (shares_inner && inner_path == NULL)
		return NULL;
	join->rows = clamp_row_est(join->rows / gj_parallel_divisor(workers));
	join->reltarget = create_empty_pathtarget();
	join->reltarget->width = orientation->join->reltarget->width;
	add_used_columns(join->reltarget, (Node *) orientation->join->reltarget->exprs,
					 list_concat_copy(outer->pathtarget->exprs, inner->reltarget->exprs));

	/* PostgreSQL joins a partial outer path to the cheapest inner one that workers may run. */
	if (shares_inner)
		inner = make_input_rel(inner_path, 0);
	else if ((must_be_safe || workers == 0) && inner_path != NULL && inner_path != cheapest)
	{
		/* A Material or a Memoize must get the very relation of its path, so no copy will do. */
		inner->cheapest_total_path = inner_path;
		inner->cheapest_parameterized_paths = lcons(inner_path, list_copy(candidates));
	}
	add_native_paths(orientation, join, make_input_rel(outer, workers), inner);
	orientation->rels[GJ_INNER]->cheapest_total_path = cheapest;
	orientation->rels[GJ_INNER]->cheapest_parameterized_paths = candidates;

	/* The list is in the order of cost. */
	foreach (cell, join->pathlist)
		if (((Path *) lfirst(cell))->param_info == NULL &&
			(!must_be_safe || ((Path *) lfirst(cell))->parallel_safe))
			return test_keys_first(lfirst(cell), orientation->keys);
	return NULL;
}

void
gj_attach_native_join(PlannerInfo *root, CustomPath *path, Path *native, GjForecast forecast)
{
	GjMatchPlan match =
		gj_unpack_match(linitial(path->custom_private), lsecond(path->custom_private));

	forecast.is_for_cursor = gj_is_for_cursor(root);
	match.options.forecast = forecast;

	/* PostgreSQL would not begin with a side that costs more than the whole join. */
	match.options.shields[GJ_INNER] &=
		((Path *) lsecond(path->custom_paths))->total_cost <= native->total_cost;
	match.native_columns = native->pathtarget->exprs;
	linitial(path->custom_private) = gj_pack_options(&match);
	lsecond(path->custom_private) = gj_pack_expressions(&match);
	path->custom_paths = lappend(path->custom_paths, native);
}

bool
gj_wants_native_join(const PlannerInfo *root, const RelOptInfo *inner)
{
	ListCell *cell;

	if (!gj_force || root->rowMarks != NIL || gj_debug_switch_rows != 0)
		return true;
	foreach (cell, inner != NULL ? inner->pathlist : NIL)
		if (((Path *) lfirst(cell))->param_info != NULL && gj_searches_index(lfirst(cell)))
			return true;
	return false;
}
