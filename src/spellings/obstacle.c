/*
 * obstacle.c
 *		The usual ways in which a query hides its distance, and what to write instead.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "spellings/bound.h"
#include "spellings/obstacle.h"
#include "spellings/sql_function.h"
#include "support/extension_of.h"

typedef struct Search
{
	const GjJoinSides *sides;
	const char *obstacle;
} Search;

static bool
find_distance(Node *node, void *sides)
{
	GjMatchPlan match = {0};

	if (node == NULL)
		return false;
	return ((IsA(node, FuncExpr) || IsA(node, OpExpr)) &&
			(gj_recognize_distance_expr(sides, (Expr *) node, &match) ||
			 gj_recognize_threshold(sides, (Expr *) node, &match))) ||
		   expression_tree_walker(node, find_distance, sides);
}

bool
gj_mentions_distance(const GjJoinSides *sides, Node *expression)
{
	return find_distance(expression, (void *) sides);
}

static const char *
comparison_obstacle(const GjJoinSides *sides, const OpExpr *clause)
{
	Oid type = exprType(linitial(clause->args));

	for (int i = 0; i < 2 && list_length(clause->args) == 2; i++)
	{
		int strategy = gj_comparison_strategy(clause->opno, type);
		GjMatchPlan match = {0};

		if (!gj_recognize_distance_expr(sides, list_nth(clause->args, i), &match))
			continue;
		if (strategy == InvalidStrategy || strategy == BTEqualStrategyNumber ||
			((strategy < BTEqualStrategyNumber) == (i == 0)) !=
				(match.options.distance_expr.factor > 0))
			return "The distance has no upper limit. Add one, such as AND distance <= r.";
		if (!gj_recognize_bound(sides, list_nth(clause->args, !i), &match))
			return "The radius is volatile, has a subquery, or is more than arithmetic on a few values of each side. Add AND distance <= r, with the largest radius.";
	}
	return NULL;
}

static bool
find_area(Node *node, void *unused)
{
	return node != NULL &&
		   ((IsA(node, FuncExpr) &&
			 (gj_function_is(((FuncExpr *) node)->funcid, "postgis", "st_buffer") ||
			  gj_function_is(((FuncExpr *) node)->funcid, "postgis", "st_expand"))) ||
			expression_tree_walker(node, find_area, NULL));
}

static const char *
call_obstacle(const GjJoinSides *sides, Expr *expression)
{
	GjCall call = gj_call_of(expression);
	const char *name = get_func_name(call.function);
	const char *spaced = psprintf(" %s ", name);
	Oid type = exprType((Node *) expression);
	GjMatchPlan match = {0};
	const char *reason;

	if (gj_recognize_distance_expr(sides, expression, &match))
		return NULL;
	if (gj_function_is(call.function, "postgis", name) && type == BOOLOID &&
		find_area((Node *) call.arguments, NULL) &&
		!gj_recognize_threshold(sides, expression, &match))
		return "The area is not a plain ST_Buffer or ST_Expand of a geometry. Write ST_DWithin.";
	if (call.function >= FirstNormalObjectId)
	{
		if (gj_extension_of(ProcedureRelationId, call.function) != NULL ||
			(!gj_is_number(type) && type != BOOLOID) ||
			(reason = gj_function_obstacle(sides, expression)) == NULL)
			return NULL;
		return psprintf("Function %s %s. A distance is taken from an IMMUTABLE or STABLE function "
						"in LANGUAGE sql that is one SELECT of an expression.",
						name, reason);
	}
	if (strstr(" ceil ceiling float4 floor int2 int4 int8 numeric round trunc ", spaced) != NULL &&
		gj_mentions_distance(sides, linitial(call.arguments)))
		return "The distance is rounded in a way that is not known or can fail. Use the distance itself here, and round it in the select list.";
	if (strstr(" acos acosd asin asind atan2 atan2d dsqrt sqrt ", spaced) != NULL &&
		!gj_recognize_distance_expr(sides, linitial(call.arguments), &match))
		return "The formula is not Pythagoras, the haversine or the law of cosines with constant "
			   "factors. Write one of those, or use point(x, y) <-> point(x, y).";
	return NULL;
}

static bool
find_obstacle(Node *node, void *context)
{
	Search *search = context;
	const GjJoinSides *sides = search->sides;
	GjMatchPlan match = {0};

	if (node == NULL || !gj_reads_both_sides(sides, node))
		return false;
	if (is_orclause(node) && gj_mentions_distance(sides, node))
		search->obstacle =
			"The distance is under OR, and not each alternative begins by limiting it. Write a join for each alternative and combine "
			"them with UNION, or add AND distance <= r, with the largest radius.";
	else if (is_notclause(node) && gj_mentions_distance(sides, node))
		search->obstacle = "The distance is under NOT. To find the rows that have no neighbour, "
						   "write NOT EXISTS (SELECT ... WHERE distance <= r).";
	else if ((IsA(node, CaseExpr) || IsA(node, CoalesceExpr)) && gj_mentions_distance(sides, node))
		search->obstacle = "The distance is inside CASE or COALESCE. Move it out.";
	else if (IsA(node, OpExpr) && exprType(node) == BOOLOID &&
			 gj_is_number(exprType(linitial(((OpExpr *) node)->args))))
		search->obstacle = comparison_obstacle(sides, (OpExpr *) node);
	else if (IsA(node, FuncExpr) || IsA(node, OpExpr))
	{
		if (gj_recognize_distance_expr(sides, (Expr *) node, &match))
			return false;
		search->obstacle = call_obstacle(sides, (Expr *) node);
	}
	return search->obstacle != NULL || expression_tree_walker(node, find_obstacle, context);
}

const char *
gj_distance_obstacle(const GjJoinSides *sides, Node *expression)
{
	Search search = {sides};

	(void) find_obstacle(expression, &search);
	return search.obstacle;
}
