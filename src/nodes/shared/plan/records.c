/*
 * records.c
 *		Finding the columns of type record that a join carries, and the uses of their fields.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"

#include "nodes/shared/plan/records.h"

static bool
has_record_column(const RelOptInfo *rel)
{
	ListCell *cell;

	if (rel == NULL || (rel->rtekind != RTE_SUBQUERY && rel->rtekind != RTE_CTE))
		return false;
	foreach (cell, rel->reltarget->exprs)
	{
		const Var *column = lfirst(cell);

		if (IsA(column, Var) && column->varattno > 0 && column->vartype == RECORDOID)
			return true;
	}
	return false;
}

static bool
takes_field(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, FieldSelect) && exprType((Node *) ((FieldSelect *) node)->arg) == RECORDOID)
		return true;
	return IsA(node, Query) ? query_tree_walker((Query *) node, takes_field, NULL, 0)
							: expression_tree_walker(node, takes_field, NULL);
}

bool
gj_hides_record_fields(const PlannerInfo *root, const RelOptInfo *join)
{
	bool has_record = false;

	for (int index = -1; (index = bms_next_member(join->relids, index)) >= 0;)
		has_record |= has_record_column(root->simple_rel_array[index]);
	for (; has_record && root != NULL; root = root->parent_root)
		if (takes_field((Node *) root->parse, NULL))
			return true;
	return false;
}
