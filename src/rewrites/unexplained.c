/*
 * unexplained.c
 *		Looking for a known distance in every expression of a statement.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "rewrites/unexplained.h"
#include "spellings/obstacle.h"
#include "support/compat.h"

/* An expression is examined as a join of one of its relations with all the others. */
enum
{
	THIS_RELATION = 1,
	OTHERS
};

typedef struct Split
{
	List *columns;
	const Var *pivot;
} Split;

static bool
find_columns(Node *node, List **columns)
{
	if (node != NULL && IsA(node, Var))
		*columns = list_append_unique(*columns, node);
	return expression_tree_walker(node, find_columns, (void *) columns);
}

static Node *
split_columns(Node *node, Split *split)
{
	const Var *column = (const Var *) node;
	int number = 0;

	if (node != NULL && (IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, WindowFunc)))
		return (Node *) makeVar(OTHERS, MaxAttrNumber, exprType(node), -1, exprCollation(node), 0);
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, split_columns, split);
	while (!equal(list_nth(split->columns, number), column))
		number++;
	return (Node *) makeVar(
		column->varno == split->pivot->varno && column->varlevelsup == split->pivot->varlevelsup
			? THIS_RELATION
			: OTHERS,
		(AttrNumber) (number + 1), column->vartype, column->vartypmod, column->varcollid, 0);
}

static bool
is_or_has_distance(Node *call, PlannerInfo *root)
{
	GjJoinSides sides = {root, {bms_make_singleton(THIS_RELATION), bms_make_singleton(OTHERS)}};
	Split split = {0};
	ListCell *cell;

	(void) find_columns(call, &split.columns);
	foreach (cell, list_length(split.columns) > 1 ? split.columns : NIL)
	{
		split.pivot = lfirst(cell);
		if (gj_mentions_distance(&sides, gj_fold_constants(root, split_columns(call, &split))))
			return true;
	}
	return false;
}

static bool
find_distance(Node *node, PlannerInfo *root)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_distance, root, 0);
	return ((IsA(node, FuncExpr) || IsA(node, OpExpr)) && is_or_has_distance(node, root)) ||
		   expression_tree_walker(node, find_distance, root);
}

bool
gj_measures_between_relations(Query *statement)
{
	PlannerInfo *root = makeNode(PlannerInfo);

	root->glob = makeNode(PlannerGlobal);
	root->parse = makeNode(Query);
	root->query_level = 1;
	root->planner_cxt = CurrentMemoryContext;
	return find_distance((Node *) statement, root);
}
