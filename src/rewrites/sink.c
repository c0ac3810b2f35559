/*
 * sink.c
 *		Putting a query level on top of a subquery that has its FROM and WHERE.
 *
 * The subquery takes over the whole range table, with its permissions and row security, so nothing
 * in it is renumbered. Whole rows, system columns and the merged columns of joins are outputs like
 * any other, and mean in the subquery what they meant in the level.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "rewrites/columns.h"
#include "rewrites/sink.h"
#include "support/compat.h"

/* The level's new range table. The second entry exists only for GROUP BY, from PostgreSQL 18 on. */
#define SUBQUERY_INDEX 1
#define GROUP_INDEX 2

static bool
can_sink(const Query *level)
{
	ListCell *cell;

	/* A grouping set that leaves out a merged column must also hide those it is made of. */
	foreach (cell, level->groupingSets != NIL ? level->rtable : NIL)
		if (lfirst_node(RangeTblEntry, cell)->joinmergedcols > 0)
			return false;
	return level->commandType == CMD_SELECT && level->utilityStmt == NULL &&
		   level->rowMarks == NIL && level->setOperations == NULL;
}

/* Takes the entry for the grouped columns out of a range table. Returns its number, or 0. */
static int
take_group_entry(List *entries, RangeTblEntry **group, List **grouped)
{
	ListCell *cell;

	foreach (cell, entries)
		if (gj_is_group_entry(lfirst(cell)))
		{
			*group = lfirst(cell);
			*grouped = gj_group_entry_expressions(*group);
			lfirst(cell) = gj_unused_entry("unused");
			return foreach_current_index(cell) + 1;
		}
	return 0;
}

static void
renumber_grouped_column(Var *column)
{
	column->varno = GROUP_INDEX;
	column->varnosyn = GROUP_INDEX;
	if (gj_nulling_rels(column) != NULL)
		gj_set_nulling_rels(column, bms_make_singleton(GROUP_INDEX));
}

/* Everything outside a new subquery, WITH queries included, is one level further away from it. */
static void
deepen(Query *subquery)
{
	ListCell *cell;

	IncrementVarSublevelsUp((Node *) subquery, 1, 0);
	foreach (cell, pull_vars_of_level((Node *) subquery, 1))
		lfirst_node(Var, cell)->varlevelsup--;
}

static bool
has_sublink_outside_from(const Query *level, List *grouped)
{
	Query rest = *level;

	rest.rtable = NIL;
	rest.jointree = NULL;
	return checkExprHasSubLink((Node *) &rest) || checkExprHasSubLink((Node *) grouped);
}

Query *
gj_sink_from(Query *level)
{
	Query *subquery;
	RangeTblEntry *group = NULL;
	List *grouped = NIL;
	int group_index;
	ListCell *cell;

	if (!can_sink(level))
		return NULL;
	subquery = makeNode(Query);
	subquery->commandType = CMD_SELECT;
	subquery->canSetTag = true;
	subquery->limitOption = LIMIT_OPTION_COUNT;
	subquery->hasRowSecurity = level->hasRowSecurity;
	subquery->rtable = copyObject(level->rtable);
	subquery->jointree = copyObject(level->jointree);
	gj_set_permissions(subquery, level);
	gj_set_permissions(level, NULL);
	group_index = take_group_entry(subquery->rtable, &group, &grouped);
	subquery->hasSubLinks = checkExprHasSubLink((Node *) subquery);
	if (level->cteList != NIL && !level->hasModifyingCTE &&
		!has_sublink_outside_from(level, grouped))
	{
		subquery->cteList = copyObject(level->cteList);
		subquery->hasRecursive = level->hasRecursive;
		level->cteList = NIL;
		level->hasRecursive = false;
		IncrementVarSublevelsUp((Node *) subquery, 1, 1);
	}
	else
		deepen(subquery);

	level->targetList = copyObject(level->targetList);
	level->havingQual = copyObject(level->havingQual);
	foreach (cell, pull_vars_of_level(
					   (Node *) list_make3(level->targetList, level->havingQual, grouped), 0))
		if (lfirst_node(Var, cell)->varno == group_index)
			renumber_grouped_column(lfirst(cell));
		else
			gj_route_column(lfirst(cell), subquery, SUBQUERY_INDEX);

	level->rtable = list_make1(gj_subquery_entry(subquery, "source", false));
	if (group != NULL)
		level->rtable = lappend(level->rtable, group);
	level->jointree = makeFromExpr(list_make1(gj_reference_to(SUBQUERY_INDEX)), NULL);
	level->hasSubLinks = checkExprHasSubLink((Node *) level);
	return subquery;
}

void
gj_sink_sort_key(Query *subquery, Node *key, const SortGroupClause *order)
{
	gj_add_sort_key(subquery, gj_move_into(key, SUBQUERY_INDEX, subquery), order);
}
