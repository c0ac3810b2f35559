/*
 * place.c
 *		Finding the step of a plan that runs a lookup, and putting a join node right below it.
 *
 * A node holds the matches of only its last row, so nothing may come between it and that step. If
 * the step does more than to take one row at a time, its expression is moved above it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "nodes/lookup/plan/join.h"
#include "nodes/lookup/plan/place.h"
#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/plan/orientation.h"
#include "nodes/shared/plan/tree.h"

#define COLUMNS (PVC_INCLUDE_PLACEHOLDERS | PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS)

typedef struct Placer
{
	PlannerInfo *root;
	List *lookups;
	List *unread;  /* paths that may go unread in some tree */
	List *changed; /* paths that have got their nodes in place, and that other trees may share */
} Placer;

static bool
can_run_early(const GjSite *site)
{
	return site->is_certain && site->subplan != NULL &&
		   site->subplan->subLinkType != MULTIEXPR_SUBLINK &&
		   !contain_volatile_functions((Node *) site->subplan);
}

/* A node that runs the site's SubPlan itself, and returns its value as one more column. */
static Path *
serve_early(const GjSite *site, Path *input, GjPlace above)
{
	PathTarget *target = copy_pathtarget(input->pathtarget);
	Path *node;

	if (!can_run_early(site))
		return input;
	add_column_to_pathtarget(target, (Expr *) site->subplan, 0);
	node = gj_plan_lookup_join(site, input, target, NIL, above);
	return node != NULL ? node : input;
}

/*
 * Stacks a node for each site on an input. Each reads those below it ahead, so all but the top one
 * run their subqueries early. That one takes over any filters, and then returns just the target.
 * Returns NULL if it cannot be made.
 */
static Path *
serve(const Placer *placer, List *sites, Path *input, List *filters, PathTarget *target, GjPlace above)
{
	const GjSite *top = llast(sites);
	Path *node;
	ListCell *cell;

	foreach (cell, above.may_go_unread ? NIL : sites)
		if (lfirst(cell) != top)
			input = serve_early(lfirst(cell), input, above);
	node = gj_plan_lookup_join(top, input, target != NULL ? target : input->pathtarget, filters,
							   above);
	return node != NULL || filters != NIL ? node : input;
}

static void
serve_input(const Placer *placer, List *sites, Path **input, GjPlace above)
{
	if (sites != NIL && !above.is_cursors)
		*input = serve(placer, sites, *input, NIL, NULL, above);
}

static List *
sites_fed_by(List *sites, const Path *input)
{
	List *fed = NIL;
	ListCell *cell;

	foreach (cell, sites)
		if (gj_site_is_fed_by(lfirst(cell), input->pathtarget))
			fed = lappend(fed, lfirst(cell));
	return fed;
}

static void
serve_nested_loop(const Placer *placer, JoinPath *join, GjPlace above)
{
	const Path *inner = join->innerjoinpath;
	List *conditions = list_concat_copy(
		join->joinrestrictinfo, inner->param_info != NULL ? inner->param_info->ppi_clauses : NIL);
	List *sites = gj_lateral_sites(placer->lookups, inner->parent->relids);
	ListCell *cell;

	foreach (cell, sites)
		((GjSite *) lfirst(cell))->is_certain = IS_SIMPLE_REL(inner->parent) && !IsA(inner, MemoizePath);
	sites = list_concat(
		gj_sites_in(placer->lookups, extract_actual_clauses(conditions, false), NIL, false), sites);
	serve_input(placer, sites_fed_by(sites, join->outerjoinpath), &join->outerjoinpath, above);
}

/* A hash or a merge join computes its keys for each row of either side, and may do so twice. */
static void
serve_keys(const Placer *placer, JoinPath *join, List *keys, GjPlace above)
{
	List *sites = gj_sites_in(placer->lookups, get_actual_clauses(keys), NIL, true);
	ListCell *input;
	ListCell *site;

	foreach (input, gj_path_inputs(&join->path))
		foreach (site, sites_fed_by(sites, *(Path **) lfirst(input)))
			*(Path **) lfirst(input) = serve_early(lfirst(site), *(Path **) lfirst(input), above);
}

static List *
aggregates_of(const AggPath *path)
{
	List *aggregates = NIL;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) list_make2(path->path.pathtarget->exprs, path->qual), COLUMNS))
		if (IsA(lfirst(cell), Aggref) && !DO_AGGSPLIT_COMBINE(path->aggsplit))
			aggregates = lappend(aggregates, lfirst(cell));
	return aggregates;
}

/* Serves what a path evaluates for each row of an input, as that row comes. */
static void
serve_below(const Placer *placer, Path *path, GjPlace above)
{
	List *inputs = gj_path_inputs(path);
	Path **input = inputs != NIL ? linitial(inputs) : NULL;
	List *expressions = IsA(path, AggPath) ? aggregates_of((AggPath *) path) : path->pathtarget->exprs;

	if (IsA(path, ProjectionPath) || IsA(path, AggPath))
		serve_input(placer,
					gj_sites_in(placer->lookups, expressions, (*input)->pathtarget->exprs, true),
					input, above);
	else if (IsA(path, NestPath))
		serve_nested_loop(placer, (JoinPath *) path, above);
	else if (IsA(path, HashPath))
		serve_keys(placer, (JoinPath *) path, ((HashPath *) path)->path_hashclauses, above);
	else if (IsA(path, MergePath))
		serve_keys(placer, (JoinPath *) path, ((MergePath *) path)->path_mergeclauses, above);
}

/* A scan's filters from the first that has a site on. Sets *sites to those in them. */
static List *
filters_to_take_over(const Placer *placer, const Path *scan, List **sites)
{
	List *filters = gj_order_filters(placer->root, scan->parent->baserestrictinfo);

	while (filters != NIL && gj_sites_in(placer->lookups, list_make1(linitial(filters)), NIL, true) == NIL)
		filters = list_delete_first(filters);
	*sites = filters == NIL ? NIL
							: gj_sites_in(placer->lookups, list_make1(make_ands_explicit(filters)), NIL, true);
	return filters;
}

/* The columns that a path's inputs give it, with its own aggregates. */
static List *
computed_for(Path *path)
{
	List *computed = NIL;
	ListCell *cell;

	foreach (cell, gj_path_inputs(path))
		computed = list_concat(computed, (*(Path **) lfirst(cell))->pathtarget->exprs);
	foreach (cell, pull_var_clause((Node *) path->pathtarget->exprs, COLUMNS))
		if (IsA(lfirst(cell), Aggref))
			computed = lappend(computed, lfirst(cell));
	return computed;
}

/*
 * A copy of a path that returns just the columns of the given expressions, in place of any of those
 * that are in its target. NULL if it cannot: a grouping has only what it groups by.
 */
static Path *
returning_columns_of(const Path *path, List *expressions, List *computed)
{
	Path *copy = gj_copy_projecting_path(path);
	List *columns = pull_var_clause((Node *) expressions, COLUMNS);
	ListCell *cell;

	foreach (cell, IS_UPPER_REL(path->parent) ? columns : NIL)
		if (!IsA(lfirst(cell), WindowFunc) && !list_member(computed, lfirst(cell)))
			return NULL;
	if (copy == NULL)
		return NULL;
	copy->pathtarget = create_empty_pathtarget();
	copy->pathtarget->width = path->pathtarget->width;
	foreach (cell, path->pathtarget->exprs)
		if (!list_member_ptr(expressions, lfirst(cell)))
			add_column_to_pathtarget(
				copy->pathtarget, lfirst(cell),
				get_pathtarget_sortgroupref(path->pathtarget, foreach_current_index(cell)));
	add_new_columns_to_pathtarget(copy->pathtarget, columns);
	return copy;
}

/* The entries of a path's target that the path itself computes. */
static List *
own_entries(const Path *path, List *computed)
{
	List *entries = NIL;
	ListCell *cell;

	foreach (cell, path->pathtarget->exprs)
		if (!IsA(lfirst(cell), Var) && !list_member(computed, lfirst(cell)))
			entries = lappend(entries, lfirst(cell));
	return entries;
}

/* Moves a scan's filters that have sites into a node above it. Returns the path to use. */
static Path *
serve_filters(const Placer *placer, Path *scan, GjPlace above)
{
	List *sites;
	List *filters = filters_to_take_over(placer, scan, &sites);
	Path *copy = filters != NIL ? returning_columns_of(scan, list_concat(own_entries(scan, NIL), filters), NIL) : NULL;
	Path *node;

	if (copy == NULL)
		return scan;
	copy->rows = clamp_row_est(scan->rows /
							   Max(clauselist_selectivity(placer->root, filters, 0, JOIN_INNER, NULL), 1e-6));
	node = serve(placer, sites, copy, filters, scan->pathtarget, above);
	return node != NULL ? node : scan;
}

/* Moves the expressions of a path's own target above it, if they have sites. */
static Path *
serve_target(const Placer *placer, Path *path, GjPlace above)
{
	List *computed = computed_for(path);
	List *sites = gj_sites_in(placer->lookups, path->pathtarget->exprs, computed, true);
	Path *copy = sites != NIL ? returning_columns_of(path, own_entries(path, computed), computed) : NULL;
	Path *node = copy != NULL ? serve(placer, sites, copy, NIL, NULL, above) : NULL;

	if (node == copy)
		return path;
	return (Path *) create_projection_path(placer->root, path->parent, node, path->pathtarget);
}

static bool
reads_all_first(const Path *path)
{
	return IsA(path, SortPath) || IsA(path, ModifyTablePath) ||
		   (IsA(path, AggPath) && ((const AggPath *) path)->aggstrategy != AGG_SORTED);
}

static bool
may_leave_unread(const Path *path, bool may_go_unread)
{
	return IsA(path, LimitPath) || IsA(path, MergePath) || (may_go_unread && !reads_all_first(path));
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
					may_leave_unread(path, may_go_unread) ||
						(IsA(path, NestPath) && foreach_current_index(cell) > 0));
}

/* Whether the levels above, or the client, may leave some of a level's result unread. */
static bool
result_may_go_unread(const PlannerInfo *root)
{
	PlannerInfo bare = *root;

	bare.parse = makeNode(Query);
	bare.query_pathkeys = NIL;
	return gj_may_stop_early(&bare) ||
		   (root->parent_root != NULL && root->parse->sortClause != NIL);
}

static GjPlace
above_inputs(const Path *path, GjPlace above)
{
	above.is_in_worker |= IsA(path, GatherPath) || IsA(path, GatherMergePath);
	above.may_go_unread = may_leave_unread(path, above.may_go_unread);
	above.is_cursors &= IsA(path, ProjectionPath) || IsA(path, LimitPath) || IsA(path, AppendPath) ||
						IsA(path, LockRowsPath);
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
	if (!list_member_ptr(placer->changed, path))
	{
		/* The other inputs of a join node are run in ways that it alone knows. */
		foreach (cell, IsA(path, CustomPath) ? list_truncate(inputs, 1) : inputs)
			place(placer, lfirst(cell), above_inputs(path, above));
		serve_below(placer, path, above_inputs(path, above));
		placer->changed = lappend(placer->changed, path);
	}
	if (above.is_cursors || path->param_info != NULL)
		return;
	if (inputs == NIL && IS_SIMPLE_REL(path->parent))
		*slot = serve_filters(placer, path, above);
	if (*slot == path)
		*slot = serve_target(placer, path, above);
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
		find_unread(&placer, lfirst(cell), result_may_go_unread(root));
	foreach (cell, final->partial_pathlist)
		place(&placer, (Path **) &lfirst(cell), (GjPlace){.is_in_worker = true});
	foreach (cell, final->pathlist)
		place(&placer, (Path **) &lfirst(cell), above);
	foreach (cell, placer.lookups)
		if (!((GjLookup *) lfirst(cell))->was_tried)
			gj_explain_choice(
				gj_lookup_node_name(lfirst(cell)), false, "%s",
				above.is_cursors
					? "The cursor could no longer move backwards, or be used in WHERE CURRENT OF."
					: "The outer rows cannot be read ahead where the subquery is run. Join them with it by LATERAL.");
}
