/*
 * nearest_subquery.c
 *		Recognizing a subquery of the form ... ORDER BY distance LIMIT k, before it is planned.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "spellings/nearest_subquery.h"

/* Marks are kept in the low bits of queryId, which PostgreSQL sets only for whole statements. */
#define MARKED INT64CONST(0x6770756a6f696e00)
#define MARK_BITS 0xff

static bool
mentions_outer_row(void *node)
{
	return contain_vars_of_level(node, 1);
}

/* The parser leaves an AND inside an AND as it was written. */
List *
gj_conjuncts(Node *condition)
{
	List *clauses = NIL;
	ListCell *cell;

	if (condition == NULL)
		return NIL;
	if (!is_andclause(condition))
		return list_make1(condition);
	foreach (cell, ((BoolExpr *) condition)->args)
		clauses = list_concat(clauses, gj_conjuncts(lfirst(cell)));
	return clauses;
}

List *
gj_reduce_to_table(Query *copy, bool (*also_loses)(Node *condition, void *context), void *context)
{
	List *correlated = NIL;
	List *kept = NIL;
	ListCell *cell;

	foreach (cell, gj_conjuncts(copy->jointree->quals))
	{
		if (mentions_outer_row(lfirst(cell)) ||
			(also_loses != NULL && also_loses(lfirst(cell), context)))
			correlated = lappend(correlated, lfirst(cell));
		else
			kept = lappend(kept, lfirst(cell));
	}
	copy->jointree->quals = kept != NIL ? (Node *) make_ands_explicit(kept) : NULL;
	copy->targetList = copy->sortClause = NIL;
	copy->limitOffset = copy->limitCount = NULL;
	copy->limitOption = LIMIT_OPTION_COUNT;
	return correlated;
}

static bool
locks_rows(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, locks_rows, NULL);
	return ((Query *) node)->rowMarks != NIL ||
		   query_tree_walker((Query *) node, locks_rows, NULL, 0);
}

bool
gj_locks_rows(Query *query)
{
	return locks_rows((Node *) query, NULL);
}

void
gj_mark_subquery(Query *subquery, int marks)
{
	subquery->queryId = MARKED | marks;
}

int
gj_subquery_marks(const Query *subquery)
{
	return (subquery->queryId & ~MARK_BITS) == MARKED ? (int) (subquery->queryId & MARK_BITS) : 0;
}

bool
gj_knn_resembles(Query *subquery)
{
	Node *key;

	if (subquery->sortClause == NIL || subquery->limitCount == NULL)
		return false;
	key = get_sortgroupclause_expr(linitial(subquery->sortClause), subquery->targetList);
	return mentions_outer_row(key) && contain_vars_of_level(key, 0);
}

const char *
gj_knn_obstacle(Query *subquery)
{
	List *limits = list_make2(subquery->limitOffset, subquery->limitCount);
	Query *table;
	List *filters;

	if (subquery->hasAggs || subquery->groupClause != NIL || subquery->groupingSets != NIL ||
		subquery->havingQual != NULL || subquery->hasWindowFuncs)
		return "The subquery has groups, aggregates or window functions. Move them to a query around it.";
	if (subquery->distinctClause != NIL)
		return "The subquery has DISTINCT. Move that to a query around it, or to a subquery in its FROM.";
	if (subquery->hasTargetSRFs)
		return "The subquery selects a set-returning function. Move that to a query around it.";
	if (locks_rows((Node *) subquery, NULL))
		return "The subquery locks rows. Lock them by their keys in a query around it.";
	if (contain_volatile_functions((Node *) subquery))
		return "The subquery calls a volatile function. Declare it STABLE, or move it to a query around it.";
	if (mentions_outer_row(limits))
		return "The subquery's LIMIT or OFFSET depends on the outer row. Use the largest LIMIT, and cut the rows in a query around it.";

	table = copyObject(subquery);
	filters = gj_reduce_to_table(table, NULL, NULL);
	if (mentions_outer_row(table))
		return "The subquery's FROM or WITH clause depends on the outer row. Move that part to its WHERE, or to a query around it.";
	if (subquery->cteList != NIL &&
		checkExprHasSubLink((Node *) list_make3(subquery->targetList, filters, limits)))
		return "The subquery has a WITH clause and further subqueries. Move the WITH further out.";
	return NULL;
}
