/*
 * writes.c
 *		Finding the scans whose rows depend on when they are read, or are locked by being read.
 *
 * PostgreSQL changes or locks each row before it reads the next. A node reads many rows first.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/prep.h"
#include "utils/lsyscache.h"

#include "nodes/shared/plan/writes.h"

/* PostgreSQL's own volatile functions, such as random() and nextval(), read no table. */
static bool
may_use_tables(Oid function, void *unused)
{
	return function >= FirstNormalObjectId && func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* Whether anything calls a function that sees changes as they are made, and may make some. */
static bool
calls_volatile(Node *node, void *statement)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubPlan))
	{
		const PlannerInfo *subroot =
			list_nth(((PlannerGlobal *) statement)->subroots, ((SubPlan *) node)->plan_id - 1);

		if (calls_volatile((Node *) list_make2(subroot->parse, subroot->init_plans), statement))
			return true;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, calls_volatile, statement, 0);
	return check_functions_in_node(node, may_use_tables, NULL) ||
		   expression_tree_walker(node, calls_volatile, statement);
}

/*
 * What a level evaluates bit by bit as its rows are read. A function in FROM that takes no column
 * runs to its end before its first row, and a WITH query that writes is always finished.
 */
static List *
row_sources(const Query *query)
{
	List *sources = list_make1(query->jointree);
	ListCell *cell;

	foreach (cell, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		sources = lappend(sources, list_make3(entry->securityQuals, entry->subquery,
											  entry->lateral ? entry->functions : NIL));
	}
	foreach (cell, query->cteList)
	{
		Query *with = castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery);

		if (with->commandType == CMD_SELECT)
			sources = lappend(sources, with);
	}
	return sources;
}

/* Whether a level's rows lead to changes: it is part of a write, or they go to such a function. */
static bool
is_part_of_change(const PlannerInfo *root)
{
	for (; root != NULL; root = root->parent_root)
		if (root->parse->commandType != CMD_SELECT ||
			calls_volatile((Node *) root->parse->targetList, root->glob))
			return true;
	return false;
}

/* A wrapper such as postgres_fdw locks the rows that it fetches, whether or not they are used. */
static bool
locks_foreign_rows(PlannerInfo *root)
{
	if (root->parse->resultRelation == 0 && root->rowMarks == NIL)
		return false;
	for (int index = 1; index < root->simple_rel_array_size; index++)
	{
		const RelOptInfo *rel = root->simple_rel_array[index];
		const PlanRowMark *mark;

		if (rel == NULL || rel->rtekind != RTE_RELATION ||
			root->simple_rte_array[index]->relkind != RELKIND_FOREIGN_TABLE)
			continue;
		mark = get_plan_rowmark(root->rowMarks, index);
		if (mark != NULL ? mark->strength != LCS_NONE
						 : bms_is_member(index, root->all_result_relids))
			return true;
	}
	return false;
}

const char *
gj_write_obstacle(PlannerInfo *root)
{
	if (is_part_of_change(root) && calls_volatile((Node *) row_sources(root->parse), root->glob))
		return "A volatile function in the conditions could see the statement's own changes.";
	if (locks_foreign_rows(root))
		return "To read a foreign table ahead would lock more of its rows.";
	return NULL;
}
