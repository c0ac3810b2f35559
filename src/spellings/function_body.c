/*
 * function_body.c
 *		Putting the steps of a formula, which subqueries and WITH queries name, back into it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "spellings/function_body.h"
#include "support/ensure.h"

/* Steps that each use the last one twice would double the expression again and again. */
#define MOST_SUBSTITUTIONS 200

typedef struct Scope
{
	const Query *query;
	const struct Scope *parent;
	List *arguments;
	int *budget; /* negative once the body is known not to be one expression */
} Scope;

static const Scope *
scope_above(const Scope *scope, Index levels)
{
	for (; levels > 0; levels--)
	{
		GJ_ENSURE(scope->parent != NULL);
		scope = scope->parent;
	}
	return scope;
}

/* The level that an entry reads. Its query is NULL unless that is a subquery or a WITH query. */
static Scope
scope_of_entry(const Scope *scope, const RangeTblEntry *entry)
{
	Scope source = {entry->rtekind == RTE_SUBQUERY ? entry->subquery : NULL, scope,
					scope->arguments, scope->budget};
	ListCell *cell;

	if (entry->rtekind != RTE_CTE || entry->self_reference)
		return source;
	source.parent = scope_above(scope, entry->ctelevelsup);
	foreach (cell, source.parent->query->cteList)
		if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, entry->ctename) == 0)
			source.query = (const Query *) lfirst_node(CommonTableExpr, cell)->ctequery;
	return source;
}

static bool gives_one_row(const Scope *scope);

static bool
joins_single_rows(const Scope *scope, const Node *item)
{
	const JoinExpr *join = (const JoinExpr *) item;
	Scope source;

	if (IsA(item, JoinExpr))
		return join->quals == NULL && joins_single_rows(scope, join->larg) &&
			   joins_single_rows(scope, join->rarg);
	source = scope_of_entry(scope,
							rt_fetch(((const RangeTblRef *) item)->rtindex, scope->query->rtable));
	return gives_one_row(&source);
}

static bool
gives_one_row(const Scope *scope)
{
	const Query *query = scope->query;
	ListCell *cell;

	check_stack_depth();
	if (query == NULL || --*scope->budget < 0 || query->commandType != CMD_SELECT ||
		query->setOperations != NULL || query->hasModifyingCTE || query->hasAggs ||
		query->hasWindowFuncs || query->hasTargetSRFs || query->hasSubLinks ||
		query->groupClause != NIL || query->groupingSets != NIL || query->havingQual != NULL ||
		query->limitCount != NULL || query->limitOffset != NULL ||
		(query->jointree != NULL && query->jointree->quals != NULL))
		return false;
	foreach (cell, query->jointree != NULL ? query->jointree->fromlist : NIL)
		if (!joins_single_rows(scope, lfirst(cell)))
			return false;
	return true;
}

static Node *
substitute(Node *node, void *context)
{
	const Scope *scope = context;
	const Var *column = (const Var *) node;
	const Scope *own;
	Scope source;

	if (node != NULL && IsA(node, Param))
		return copyObject(list_nth(scope->arguments, ((Param *) node)->paramid - 1));
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, substitute, context);
	own = scope_above(scope, column->varlevelsup);
	source = scope_of_entry(own, rt_fetch(column->varno, own->query->rtable));
	if (source.query == NULL || column->varattno <= 0 || --*scope->budget < 0)
	{
		*scope->budget = -1;
		return node;
	}
	return substitute((Node *) get_tle_by_resno(source.query->targetList, column->varattno)->expr,
					  &source);
}

Node *
gj_body_as_expression(const Query *body, List *arguments)
{
	int budget = MOST_SUBSTITUTIONS;
	Scope scope = {body, NULL, arguments, &budget};
	Node *value;

	if (!gives_one_row(&scope) || list_length(body->targetList) != 1)
		return NULL;
	value = substitute((Node *) linitial_node(TargetEntry, body->targetList)->expr, &scope);
	return budget >= 0 ? value : NULL;
}
