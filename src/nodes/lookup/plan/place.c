/*
 * place.c
 *		Finding the step of a plan that runs a lookup, and putting a join node right below it.
 *
 * A node holds the matches of only its last row, so nothing may come between it and that step. If
 * the step does more than to take one row at a time, the subquery is run early, or hoist.c moves
 * it.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "nodes/lookup/plan/ahead.h"
#include "nodes/lookup/plan/hoist.h"
#include "nodes/lookup/plan/place.h"
#include "nodes/lookup/plan/stack.h"
#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/plan/tree.h"

#define COLUMNS (PVC_INCLUDE_PLACEHOLDERS | PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS)

/* A window's frame with any of these may not have the current row. */
#define FRAME_SKIPS_ROWS                                                                           \
	(FRAMEOPTION_START_OFFSET_FOLLOWING | FRAMEOPTION_END_OFFSET_PRECEDING |                       \
	 FRAMEOPTION_EXCLUDE_CURRENT_ROW | FRAMEOPTION_EXCLUDE_GROUP)

typedef struct Placer
{
	PlannerInfo *root;
	List *lookups;
	List *unread;  /* paths that may go unread in some tree */
	List *changed; /* paths that have got their nodes in place, and that other trees may share */
} Placer;

/* Whether a cursor on PostgreSQL's own plan could move backwards over a path, or name its row. */
static bool
suits_cursors(const Path *path)
{
	while (IsA(path, ProjectionPath))
		path = ((const ProjectionPath *) path)->subpath;
	return !IsA(path, NestPath) && !IsA(path, HashPath) && !IsA(path, MergePath) &&
		   !IsA(path, AggPath) && !IsA(path, GroupPath) && !IsA(path, WindowAggPath);
}

/* The sites in expressions that are evaluated on the rows of an input, and need nothing else. */
static List *
sites_on(const Placer *placer, const Path *input, List *expressions, bool is_certain)
{
	return gj_sites_fed_by(
		gj_sites_in(placer->lookups, expressions, input->pathtarget->exprs, is_certain),
		input->pathtarget);
}

static void
serve_input(List *sites, Path **input, GjPlace above)
{
	if (sites != NIL && !(above.is_cursors && suits_cursors(*input)))
		*input = gj_serve_sites(sites, *input, NIL, NULL, above);
}

static List *
conditions_of(const JoinPath *join)
{
	return extract_actual_clauses(join->joinrestrictinfo, false);
}

static void
serve_nested_loop(const Placer *placer, JoinPath *join, GjPlace above)
{
	Path *inner = join->innerjoinpath;
	Path *outer = join->outerjoinpath;
	bool is_run_for_each = IS_SIMPLE_REL(inner->parent) && !IsA(inner, MemoizePath);
	List *sites = gj_sites_fed_by(gj_lateral_sites(placer->lookups, inner->parent->relids),
								  outer->pathtarget);
	List *functions = NIL;
	List *expressions = conditions_of(join);
	ListCell *cell;

	foreach (cell, sites)
		((GjSite *) lfirst(cell))->is_certain = is_run_for_each;
	if (IS_SIMPLE_REL(inner->parent))
		foreach (cell, planner_rt_fetch(inner->parent->relid, placer->root)->functions)
			functions = lappend(functions, lfirst_node(RangeTblFunction, cell)->funcexpr);
	if (inner->param_info != NULL)
		expressions = list_concat(
			list_concat(expressions, extract_actual_clauses(inner->param_info->ppi_clauses, false)),
			inner->pathtarget->exprs);
	sites = list_concat(sites, sites_on(placer, outer, functions, is_run_for_each));

	/*
	 * The inner side gets only columns as parameters, so it could not use a value computed early.
	 */
	foreach (cell, sites)
		((GjSite *) lfirst(cell))->subplan = NULL;
	serve_input(list_concat(sites, sites_on(placer, outer, expressions, false)),
				&join->outerjoinpath, above);
}

/*
 * A hash join computes its first key for each inner row, and the others unless one is NULL. It does
 * so for the outer rows too, except if it finds no inner row. In several batches it comes back to
 * the outer rows later, so their key must be computed early. The join must then look at the inner
 * rows first, which it does if its outer path seems slower to start.
 */
static void
serve_hash_join(const Placer *placer, HashPath *hash, GjPlace above[2])
{
	JoinPath *join = &hash->jpath;
	List *key = list_make1(linitial_node(RestrictInfo, hash->path_hashclauses)->clause);
	Path *outer = join->outerjoinpath;
	bool keeps_outer_rows =
		join->jointype == JOIN_LEFT || join->jointype == JOIN_FULL || join->jointype == JOIN_ANTI;

	join->innerjoinpath = gj_serve_early(sites_on(placer, join->innerjoinpath, key, true),
										 join->innerjoinpath, above[1]);
	if (!above[0].may_go_unread &&
		(keeps_outer_rows ||
		 (hash->num_batches > 1 &&
		  gj_input_risk(placer->root, join->innerjoinpath->parent) == GJ_RISK_NONE)))
		join->outerjoinpath = gj_serve_early(sites_on(placer, outer, key, true), outer, above[0]);
	if (join->outerjoinpath != outer && !keeps_outer_rows)
		join->outerjoinpath->startup_cost = join->outerjoinpath->total_cost =
			Max(outer->total_cost, join->innerjoinpath->total_cost);
	serve_input(sites_on(placer, join->outerjoinpath, conditions_of(join), false),
				&join->outerjoinpath, above[0]);
}

/* A merge join's sorts compute its keys. Its other conditions need a node above the outer sort. */
static void
serve_merge_join(const Placer *placer, MergePath *merge, GjPlace above[2])
{
	JoinPath *join = &merge->jpath;
	List *keys = get_actual_clauses(merge->path_mergeclauses);
	List *sites;
	Path *sorted;
	Path *served;

	join->outerjoinpath = gj_serve_early(sites_on(placer, join->outerjoinpath, keys, true),
										 join->outerjoinpath, above[0]);
	join->innerjoinpath = gj_serve_early(sites_on(placer, join->innerjoinpath, keys, true),
										 join->innerjoinpath, above[1]);
	if (merge->innersortkeys == NIL && !merge->skip_mark_restore &&
		!ExecSupportsMarkRestore(join->innerjoinpath))
		merge->materialize_inner = true;

	served = sorted = join->outerjoinpath;
	sites = sites_on(placer, sorted, list_difference_ptr(conditions_of(join), keys), false);
	if (sites == NIL || (merge->outersortkeys != NIL && !gj_reads_all_first(&join->path, 0)))
		return;
	if (merge->outersortkeys != NIL)
		served = sorted = (Path *) create_sort_path(placer->root, sorted->parent, sorted,
													merge->outersortkeys, -1);
	above[0].may_go_unread = true;
	serve_input(sites, &served, above[0]);
	if (served != sorted)
	{
		join->outerjoinpath = served;
		merge->outersortkeys = NIL;
	}
}

/* The aggregates or window functions that a path computes. */
static List *
calls_of(Path *path, List *conditions, NodeTag kind)
{
	List *calls = NIL;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) list_make2(gj_own_entries(path), conditions), COLUMNS))
		if (nodeTag(lfirst(cell)) == kind)
			calls = lappend(calls, lfirst(cell));
	return calls;
}

/*
 * A window stores its rows first. It evaluates an aggregate's argument for each that is in a frame.
 */
static void
serve_window(const Placer *placer, WindowAggPath *window, GjPlace above)
{
	List *arguments = NIL;
	ListCell *cell;

	foreach (cell, calls_of(&window->path, NIL, T_WindowFunc))
	{
		const WindowFunc *call = lfirst(cell);

		if (call->winref == window->winclause->winref && call->winagg &&
			!(window->winclause->frameOptions & FRAME_SKIPS_ROWS))
			arguments =
				lappend(arguments, call->aggfilter != NULL ? (void *) call->aggfilter : call->args);
	}
	window->subpath =
		gj_serve_early(sites_on(placer, window->subpath, arguments, true), window->subpath, above);
}

/* What stands beside a set-returning function is evaluated only if that returns a row. */
static void
serve_sets(const Placer *placer, ProjectSetPath *sets, GjPlace above)
{
	List *sites = NIL;
	ListCell *cell;

	foreach (cell, sets->path.pathtarget->exprs)
		sites = list_concat(sites, sites_on(placer, sets->subpath, list_make1(lfirst(cell)),
											expression_returns_set(lfirst(cell))));
	serve_input(sites, &sets->subpath, above);
}

/* What MERGE's actions evaluate, with any select list of its source that was merged into them. */
static List *
merge_expressions(const PlannerInfo *root)
{
	List *expressions = NIL;
	ListCell *cell;

	foreach (cell, root->parse->mergeActionList)
		expressions = lappend(expressions, list_make2(lfirst_node(MergeAction, cell)->qual,
													  lfirst_node(MergeAction, cell)->targetList));
	return expressions;
}

/* Serves what a path evaluates for each row of an input. above has the places of the first two. */
static void
serve_below(const Placer *placer, Path *path, Path **input, GjPlace above[2])
{
	List *expressions = NIL;

	if (IsA(path, ProjectionPath))
		expressions = path->pathtarget->exprs;
	else if (IsA(path, AggPath) && !DO_AGGSPLIT_COMBINE(((AggPath *) path)->aggsplit))
		expressions = calls_of(path, ((AggPath *) path)->qual, T_Aggref);
	else if (IsA(path, GroupingSetsPath))
		expressions = calls_of(path, ((GroupingSetsPath *) path)->qual, T_Aggref);
	else if (IsA(path, ModifyTablePath))
		serve_input(sites_on(placer, *input, merge_expressions(placer->root), false), input,
					above[0]);
	else if (IsA(path, ProjectSetPath))
		serve_sets(placer, (ProjectSetPath *) path, above[0]);
	else if (IsA(path, WindowAggPath))
		serve_window(placer, (WindowAggPath *) path, above[0]);
	else if (IsA(path, NestPath))
		serve_nested_loop(placer, (JoinPath *) path, above[0]);
	else if (IsA(path, HashPath))
		serve_hash_join(placer, (HashPath *) path, above);
	else if (IsA(path, MergePath))
		serve_merge_join(placer, (MergePath *) path, above);
	serve_input(gj_sites_in(placer->lookups, expressions, (*input)->pathtarget->exprs, true), input,
				above[0]);
}

static void
find_unread(Placer *placer, Path *path, bool may_go_unread)
{
	ListCell *cell;

	check_stack_depth();
	if (may_go_unread)
		placer->unread = lappend(placer->unread, path);
	foreach (cell, gj_path_inputs(path))
		find_unread(placer, *(Path **) lfirst(cell),
					gj_input_may_go_unread(path, foreach_current_index(cell), may_go_unread));
}

static GjPlace
above_input(const Path *path, int input, GjPlace above)
{
	above.is_in_worker |= IsA(path, GatherPath) || IsA(path, GatherMergePath);
	above.may_go_unread = gj_input_may_go_unread(path, input, above.may_go_unread);
	above.is_cursors &= IsA(path, ProjectionPath) || IsA(path, LimitPath) ||
						IsA(path, AppendPath) || IsA(path, LockRowsPath);
	return above;
}

static void
place(Placer *placer, Path **slot, GjPlace above)
{
	Path *path = *slot;
	List *inputs = gj_path_inputs(path);
	ListCell *cell;

	check_stack_depth();
	above.may_go_unread = list_member_ptr(placer->unread, path);
	if (inputs != NIL && !list_member_ptr(placer->changed, path))
	{
		/* The other inputs of a join node are run in ways that it alone knows. */
		foreach (cell, IsA(path, CustomPath) ? list_truncate(inputs, 1) : inputs)
			place(placer, lfirst(cell), above_input(path, foreach_current_index(cell), above));
		serve_below(placer, path, linitial(inputs),
					(GjPlace[]){above_input(path, 0, above), above_input(path, 1, above)});
		placer->changed = lappend(placer->changed, path);

		/* A node that is not made for workers must not come to run in one. */
		foreach (cell, above.is_in_worker ? NIL : inputs)
			path->parallel_safe &= (*(Path **) lfirst(cell))->parallel_safe;
	}
	if (!(above.is_cursors && suits_cursors(path)) && path->param_info == NULL)
		*slot = gj_hoist_sites(placer->root, placer->lookups, path, above);
}

/* The planner plans each copy of an expression by itself, and may use only one. */
static bool
was_tried(const GjLookup *lookup, List *lookups)
{
	ListCell *cell;

	foreach (cell, lookups)
		if (((GjLookup *) lfirst(cell))->was_tried &&
			equal(((GjLookup *) lfirst(cell))->written, lookup->written))
			return true;
	return false;
}

void
gj_place_lookup_joins(PlannerInfo *root, RelOptInfo *final)
{
	Placer placer = {root};
	GjPlace above = {.is_cursors = gj_lookups.is_for_cursor};
	ListCell *cell;

	foreach (cell, gj_lookups.found)
		if (((GjLookup *) lfirst(cell))->driver == root)
			placer.lookups = lappend(placer.lookups, lfirst(cell));
	if (placer.lookups == NIL)
		return;

	foreach (cell, list_concat_copy(final->pathlist, final->partial_pathlist))
		find_unread(&placer, lfirst(cell), gj_result_may_go_unread(root));
	foreach (cell, final->partial_pathlist)
		place(&placer, (Path **) &lfirst(cell), (GjPlace){.is_in_worker = true});
	foreach (cell, final->pathlist)
		place(&placer, (Path **) &lfirst(cell), above);
	foreach (cell, placer.lookups)
		if (!was_tried(lfirst(cell), placer.lookups))
			gj_explain_lookup(
				lfirst(cell),
				above.is_cursors
					? "The cursor could no longer move backwards, or be used in WHERE CURRENT OF. "
					  "Fetch from a table that CREATE TABLE AS has filled."
					: "The outer rows cannot be read ahead where the subquery is run. Put it in the "
					  "select list of a subquery in FROM that ends with OFFSET 0.");
}
