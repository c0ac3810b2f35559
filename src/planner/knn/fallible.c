/*
 * fallible.c
 *		Telling which expressions must not be evaluated for more rows than the query asks.
 *
 * PostgreSQL evaluates a sort key only for the rows that pass the filters, and a scalar subquery
 * only for the rows that need it. The catalogs do not say which functions can fail, and nearly all
 * can overflow, so this knows the kinds that people write guards for.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "planner/knn/fallible.h"
#include "planner/match/recognize.h"

static const char *const partial_functions[] = {"sqrt", "dsqrt", "ln",   "log",  "log10",
												"pow",  "power", "dpow", "acos", "asin"};

static bool
varies(Node *expression)
{
	return contain_vars_of_level(expression, 0) || contain_vars_of_level(expression, 1);
}

static bool
is_fallible_builtin(GjCall call)
{
	const char *name = get_func_name(call.function);
	const char *suffix = name + Max((int) strlen(name) - 3, 0);

	if (strcmp(suffix, "div") == 0 || strcmp(suffix, "mod") == 0)
		return varies(llast(call.arguments));
	for (size_t i = 0; i < lengthof(partial_functions); i++)
		if (strcmp(name, partial_functions[i]) == 0)
			return true;
	return false;
}

/* Of an extension's functions, a cast such as ::vector(3) is the one that picks among rows. */
static bool
is_fallible_call(Node *node, GjCall call)
{
	int32 typmod;

	if (call.function < FirstNormalObjectId)
		return is_fallible_builtin(call);
	return !OidIsValid(getExtensionOfObject(ProcedureRelationId, call.function)) ||
		   (exprIsLengthCoercion(node, &typmod) && typmod >= 0 &&
			typmod != exprTypmod(linitial(call.arguments)) &&
			!IsA(linitial(call.arguments), ArrayExpr));
}

static bool
find_fallible(Node *node, void *unused)
{
	if (node == NULL || !varies(node))
		return false;
	if (IsA(node, CoerceViaIO) || ((IsA(node, FuncExpr) || IsA(node, OpExpr)) &&
								   is_fallible_call(node, gj_call_of((Expr *) node))))
		return true;
	return expression_tree_walker(node, find_fallible, NULL);
}

bool
gj_is_fallible(Node *expression)
{
	return find_fallible(expression, NULL);
}
