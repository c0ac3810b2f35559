/*
 * hoist.c
 *		Splitting a scan, a join or a grouping into one that returns columns, and nodes above it.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"

#include "nodes/lookup/plan/ahead.h"
#include "nodes/lookup/plan/hoist.h"
#include "nodes/lookup/plan/stack.h"
#include "nodes/shared/plan/orientation.h"
#include "nodes/shared/plan/tree.h"

typedef struct Columns
{
	List *given; /* by the path's inputs */
	bool is_upper;
	PathTarget *target;
} Columns;

/* Adds what an expression needs to the target. Returns true if a grouping does not have it. */
static bool
add_columns(Node *node, Columns *columns)
{
	bool is_given = node != NULL && gj_is_among(node, columns->given);

	if (node == NULL)
		return false;
	if (!is_given && !IsA(node, Var) && !IsA(node, Aggref) && !IsA(node, WindowFunc))
		return IsA(node, GroupingFunc) || expression_tree_walker(node, add_columns, columns);
	if (!gj_is_among(node, columns->target->exprs))
		add_column_to_pathtarget(columns->target, (Expr *) node, 0);
	return !is_given && IsA(node, Var) && columns->is_upper;
}

/* A path's target with columns in place of its own entries, and those of the filters; or NULL. */
static PathTarget *
plain_target(Path *path, List *filters)
{
	List *entries = gj_own_entries(path);
	Columns columns = {gj_input_columns(path), IS_UPPER_REL(path->parent),
					   create_empty_pathtarget()};
	ListCell *cell;

	columns.target->width = path->pathtarget->width;
	foreach (cell, path->pathtarget->exprs)
		if (!list_member_ptr(entries, lfirst(cell)))
			add_column_to_pathtarget(
				columns.target, lfirst(cell),
				get_pathtarget_sortgroupref(path->pathtarget, foreach_current_index(cell)));
	foreach (cell, list_concat(entries, filters))
		if (add_columns(lfirst(cell), &columns))
			return NULL;
	return columns.target;
}

/* What the expressions of a path get as values: its inputs' columns, and its aggregates. */
static List *
values_of(Path *path, List *expressions)
{
	List *values = gj_input_columns(path);
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) expressions, PVC_INCLUDE_PLACEHOLDERS |
															 PVC_INCLUDE_AGGREGATES |
															 PVC_INCLUDE_WINDOWFUNCS))
		if (IsA(lfirst(cell), Aggref))
			values = lappend(values, lfirst(cell));
	return values;
}

/* The filters of a scan or a grouping, in the order in which it tests them. */
static List *
filters_of(PlannerInfo *root, Path *path)
{
	List *filters = NIL;
	ListCell *cell;

	if (gj_path_inputs(path) == NIL && IS_SIMPLE_REL(path->parent))
		return gj_order_filters(root, path->parent->baserestrictinfo);
	foreach (cell, IsA(path, AggPath)     ? ((AggPath *) path)->qual
				   : IsA(path, GroupPath) ? ((GroupPath *) path)->qual
										  : NIL)
		filters = gj_insert_by_cost(root, filters, lfirst(cell));
	return filters;
}

/* A copy of a path that returns plain columns, and counts the rows that the filters reject. */
static Path *
plain_copy(PlannerInfo *root, Path *path, List *filters)
{
	Path *copy = gj_copy_projecting_path(path);

	if (copy == NULL || path->pathtype == T_Result ||
		(copy->pathtarget = plain_target(path, filters)) == NULL)
		return NULL;
	copy->rows = clamp_row_est(
		path->rows / Max(clauselist_selectivity(root, filters, 0, JOIN_INNER, NULL), 1e-6));
	return copy;
}

/* A node that has taken over a path's filters from the first that has a site on; or NULL. */
static Path *
hoist_filters(PlannerInfo *root, List *lookups, Path *path, GjPlace above)
{
	List *filters = filters_of(root, path);
	List *given = values_of(path, filters);
	Path *node;

	while (filters != NIL &&
		   gj_sites_in(lookups, list_make1(linitial(filters)), given, true) == NIL)
		filters = list_delete_first(filters);
	if (filters == NIL || (node = plain_copy(root, path, filters)) == NULL)
		return NULL;
	node =
		gj_serve_sites(gj_sites_in(lookups, list_make1(make_ands_explicit(filters)), given, true),
					   node, filters, plain_target(path, NIL), above);
	if (node != NULL)
		node->rows = path->rows;
	return node;
}

Path *
gj_hoist_sites(PlannerInfo *root, List *lookups, Path *path, GjPlace above)
{
	List *entries = gj_own_entries(path);
	List *sites = gj_sites_in(lookups, entries, values_of(path, entries), true);
	Path *top = hoist_filters(root, lookups, path, above);
	Path *copy = top == NULL && sites != NIL ? plain_copy(root, path, NIL) : NULL;

	if (sites != NIL && (top != NULL || copy != NULL))
		top = gj_serve_sites(sites, top != NULL ? top : copy, NIL, NULL, above);
	if (top == copy)
		return path;
	if (entries == NIL)
		return top;
	top = (Path *) create_projection_path(root, path->parent, top, path->pathtarget);
	top->startup_cost = path->startup_cost;
	top->total_cost = path->total_cost;
	return top;
}
