/*
 * columns.c
 *		Outputs, sort keys and range table entries for the subqueries that rewrites make.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "rewrites/columns.h"
#include "support/compat.h"
#include "support/ensure.h"

Bitmapset *
gj_relations_in(void *expression)
{
	Bitmapset *relations = NULL;
	ListCell *cell;

	foreach (cell, pull_vars_of_level(expression, 0))
		relations = bms_add_member(relations, lfirst_node(Var, cell)->varno);
	return relations;
}

static TargetEntry *
find_or_add_target(Query *query, Expr *expression, const char *name)
{
	TargetEntry *target = tlist_member(expression, query->targetList);

	if (target != NULL)
		return target;
	target = makeTargetEntry(expression, (AttrNumber) (list_length(query->targetList) + 1),
							 name != NULL ? pstrdup(name) : NULL, name == NULL);
	query->targetList = lappend(query->targetList, target);
	return target;
}

TargetEntry *
gj_add_column(Query *subquery, Expr *expression, const char *name)
{
	Assert(subquery->sortClause == NIL && name != NULL);
	return find_or_add_target(subquery, expression, name);
}

void
gj_route_column(Var *column, Query *subquery, int index)
{
	RangeTblEntry *entry = rt_fetch(column->varno, subquery->rtable);
	Var *inside = copyObject(column);
	Index depth = column->varlevelsup;
	const char *name = column->varattno == InvalidAttrNumber
						   ? entry->eref->aliasname
						   : get_rte_attribute_name(entry, column->varattno);

	inside->varlevelsup = 0;
	*column = *makeVarFromTargetEntry(index, gj_add_column(subquery, (Expr *) inside, name));
	column->varlevelsup = depth;
}

void
gj_add_sort_key(Query *query, Expr *key, const SortGroupClause *order)
{
	SortGroupClause *clause = makeNode(SortGroupClause);

	*clause = *order;
	clause->tleSortGroupRef =
		assignSortGroupRef(find_or_add_target(query, key, NULL), query->targetList);
	query->sortClause = lappend(query->sortClause, clause);
	query->hasSubLinks |= checkExprHasSubLink((Node *) key);
}

static Node *
expand_output(GjReplacedVar *column, replace_rte_variables_context *context)
{
	Query *subquery = context->callback_arg;
	TargetEntry *target = get_tle_by_resno(subquery->targetList, column->varattno);
	Node *expression;

	GJ_ENSURE(target != NULL);
	expression = (Node *) copyObject(target->expr);
	IncrementVarSublevelsUp(expression, (int) column->varlevelsup - 1, 0);
	context->inserted_sublink |= checkExprHasSubLink(expression);
	return expression;
}

void *
gj_move_into(void *expression, int index, Query *subquery)
{
	Node *copy = copyObject((Node *) expression);
	bool has_sublinks = false;

	IncrementVarSublevelsUp(copy, 1, 0);
	return replace_rte_variables(copy, index, 1, expand_output, subquery, &has_sublinks);
}

RangeTblEntry *
gj_subquery_entry(Query *subquery, const char *name, bool is_lateral)
{
	return addRangeTableEntryForSubquery(make_parsestate(NULL), subquery, makeAlias(name, NIL),
										 is_lateral, true)
		->p_rte;
}

RangeTblEntry *
gj_unused_entry(const char *name)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);

	entry->rtekind = RTE_RESULT;
	entry->eref = makeAlias(name, NIL);
	return entry;
}

Node *
gj_reference_to(int index)
{
	RangeTblRef *reference = makeNode(RangeTblRef);

	reference->rtindex = index;
	return (Node *) reference;
}
