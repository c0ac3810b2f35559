/*
 * same_rows.c
 *		Comparing the two children, and the two halves of a match, in terms of one table.
 *
 * Two sequential scans in one plan have one snapshot. Row security and the conditions of views are
 * among their quals by now, and a parameter has one value for both.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "nodes/shared/exec/same_rows.h"

/* Takes a child's expression, or one of the scan tuple, whose first columns are these targets. */
static Node *
of_table(Node *node, void *targets)
{
	const Var *column = (const Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, of_table, targets);
	if (column->varno == INDEX_VAR)
		return of_table(
			(Node *) list_nth_node(TargetEntry, (List *) targets, column->varattno - 1)->expr,
			targets);
	return (Node *) makeVar(1, column->varattno, column->vartype, column->vartypmod,
							column->varcollid, 0);
}

static bool
are_alike(void *one, void *other, List *targets)
{
	Node *expression = of_table(one, targets);

	return equal(expression, of_table(other, targets)) && !contain_volatile_functions(expression);
}

static bool
scan_one_table(const PlanState *outer, const PlanState *inner)
{
	return IsA(outer, SeqScanState) && IsA(inner, SeqScanState) &&
		   outer->plan->parallel_aware == inner->plan->parallel_aware &&
		   RelationGetRelid(((const ScanState *) outer)->ss_currentRelation) ==
			   RelationGetRelid(((const ScanState *) inner)->ss_currentRelation);
}

static List *
what_decides(const GjJoinState *join_state, GjSide side)
{
	const GjMatchPlan *plan = &join_state->plan;

	return list_make4(join_state->sides[side].child->plan->qual, plan->positions[side],
					  plan->groups[side], plan->keys[side]);
}

/* -1 if there is none. */
static int
find_alike(Expr *wanted, List *among)
{
	ListCell *cell;

	foreach (cell, among)
		if (are_alike(wanted, lfirst_node(TargetEntry, cell)->expr, NIL))
			return foreach_current_index(cell);
	return -1;
}

int *
gj_columns_of_same_rows(const GjJoinState *join_state)
{
	const PlanState *outer = join_state->sides[GJ_OUTER].child;
	const PlanState *inner = join_state->sides[GJ_INNER].child;
	List *outer_targets = outer->plan->targetlist;
	int *columns;
	ListCell *cell;

	if (!scan_one_table(outer, inner) ||
		!are_alike(what_decides(join_state, GJ_OUTER), what_decides(join_state, GJ_INNER),
				   list_concat_copy(outer_targets, inner->plan->targetlist)))
		return NULL;
	columns = palloc(list_length(outer_targets) * sizeof(int));
	foreach (cell, outer_targets)
	{
		int column = find_alike(lfirst_node(TargetEntry, cell)->expr, inner->plan->targetlist);

		if (column < 0)
			return NULL;
		columns[foreach_current_index(cell)] = column;
	}
	return columns;
}
