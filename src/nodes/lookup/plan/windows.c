/*
 * windows.c
 *		Naming a window function's result by the bare call, without OVER.
 *
 * EXPLAIN names a custom node's columns by the expressions of its scan tuple. From PostgreSQL 18
 * on, it raises an error for a window function anywhere but in the node that computes it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "nodes/lookup/plan/windows.h"
#include "support/compat.h"

static Node *
drop_windows(Node *node, void *unused)
{
	const WindowFunc *call = (const WindowFunc *) node;

	if (node == NULL || !IsA(node, WindowFunc))
		return expression_tree_mutator(node, drop_windows, NULL);
	return (Node *) makeFuncExpr(call->winfnoid, call->wintype, call->args, call->wincollid,
								 call->inputcollid, COERCE_EXPLICIT_CALL);
}

static List *
children_of(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_Append:
			return ((const Append *) plan)->appendplans;
		case T_MergeAppend:
			return ((const MergeAppend *) plan)->mergeplans;
		case T_SubqueryScan:
			return list_make1(((const SubqueryScan *) plan)->subplan);
		case T_CustomScan:
			return ((const CustomScan *) plan)->custom_plans;
		default:
			return list_make2(plan->lefttree, plan->righttree);
	}
}

static void
name_columns(List *plans)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, plans)
	{
		CustomScan *plan = lfirst(cell);

		if (plan == NULL)
			continue;
		if (IsA(plan, CustomScan))
			plan->custom_scan_tlist = (List *) drop_windows((Node *) plan->custom_scan_tlist, NULL);
		name_columns(children_of(&plan->scan.plan));
	}
}

void
gj_name_window_columns(PlannedStmt *statement)
{
	if (GJ_EXPLAINS_WINDOWS)
		name_columns(lcons(statement->planTree, list_copy(statement->subplans)));
}
