/*
 * mirror.c
 *		Telling when the second orientation of a self-join would only repeat the first.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "nodes/distance/plan/candidate.h"
#include "support/settings.h"

/* Finds a column that does not stand beside the same column of the other side, in one call. */
static bool
find_lone_column(Node *node, void *unused)
{
	List *arguments;
	const Var *first;
	const Var *second;

	if (node == NULL || IsA(node, Var) || IsA(node, PlaceHolderVar))
		return node != NULL;
	arguments = gj_call_of((Expr *) node).arguments;
	if (list_length(arguments) < 2)
		return expression_tree_walker(node, find_lone_column, NULL);
	first = linitial(arguments);
	second = lsecond(arguments);
	if (IsA(first, Var) && IsA(second, Var) && first->varno != second->varno &&
		first->varattno == second->varattno)
		arguments = list_copy_tail(arguments, 2);
	return find_lone_column((Node *) arguments, NULL);
}

static bool
are_twins(PlannerInfo *root, const RelOptInfo *one, const RelOptInfo *other)
{
	return gj_is_plain_table(root, one) && gj_is_plain_table(root, other) &&
		   planner_rt_fetch(one->relid, root)->relid ==
			   planner_rt_fetch(other->relid, root)->relid &&
		   one->baserestrictinfo == NIL && other->baserestrictinfo == NIL &&
		   one->reltarget->width == other->reltarget->width;
}

/* An aggregate may be fused with one orientation only, so a query that has one gets both. */
bool
gj_repeats_mirror_image(const GjOrientation *orientation)
{
	List *paths = orientation->join->pathlist;
	const CustomPath *best = paths != NIL ? linitial(paths) : NULL;
	ListCell *cell;

	if (gj_force || orientation->type != JOIN_INNER || orientation->root->parse->hasAggs ||
		best == NULL || !IsA(best, CustomPath) || best->methods != &gj_distance_path_methods ||
		!are_twins(orientation->root, orientation->rels[GJ_OUTER], orientation->rels[GJ_INNER]))
		return false;
	foreach (cell, orientation->restrictions)
		if (find_lone_column((Node *) lfirst_node(RestrictInfo, cell)->clause, NULL))
			return false;
	return true;
}
