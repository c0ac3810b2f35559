/*
 * unwrap.c
 *		Casts, arithmetic with constants, and earthdistance's arc.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "spellings/unwrap.h"

/* GJ_MOST_STEPS constants up to this size cannot overflow a distance expression's factor. */
#define LARGEST_CONSTANT 1e20

typedef enum Operation
{
	KEEP,
	ROUND,
	NEGATE,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE
} Operation;

/* The steps that keep a distance's order. Those that round to an integer or a float4 do not. */
static const struct
{
	Oid function;
	Operation operation;
} steps[] = {
	{F_FLOAT8_INT8, KEEP},      {F_FLOAT8_INT4, KEEP},  {F_INT4_INT8, KEEP},
	{F_NUMERIC_INT8, KEEP},     {F_NUMERIC_INT4, KEEP}, {F_NUMERIC_FLOAT8, ROUND},
	{F_FLOAT8_NUMERIC, ROUND},  {F_FLOAT8UM, NEGATE},   {F_INT8UM, NEGATE},
	{F_NUMERIC_UMINUS, NEGATE}, {F_FLOAT8PL, ADD},      {F_INT48PL, ADD},
	{F_INT84PL, ADD},           {F_NUMERIC_ADD, ADD},   {F_FLOAT8MI, SUBTRACT},
	{F_INT48MI, SUBTRACT},      {F_INT84MI, SUBTRACT},  {F_NUMERIC_SUB, SUBTRACT},
	{F_FLOAT8MUL, MULTIPLY},    {F_INT48MUL, MULTIPLY}, {F_INT84MUL, MULTIPLY},
	{F_NUMERIC_MUL, MULTIPLY},  {F_FLOAT8DIV, DIVIDE},  {F_NUMERIC_DIV, DIVIDE},
};

/* earthdistance invites its users to redefine earth(), so the radius comes from that function. */
bool
gj_add_arc(PlannerInfo *root, Oid sibling, GjDistanceExpr *distance_expr)
{
	Oid earth = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("earth"),
								PointerGetDatum(buildoidvector(NULL, 0)),
								ObjectIdGetDatum(get_func_namespace(sibling)));
	Node *radius;

	if (!OidIsValid(earth) || get_func_rettype(earth) != FLOAT8OID ||
		distance_expr->sphere_radius > 0)
		return false;
	radius = eval_const_expressions(root, (Node *) makeFuncExpr(earth, FLOAT8OID, NIL, InvalidOid,
																InvalidOid, COERCE_EXPLICIT_CALL));
	if (!IsA(radius, Const) || ((Const *) radius)->constisnull)
		return false;
	record_plan_function_dependency(root, earth);
	distance_expr->sphere_radius = DatumGetFloat8(((Const *) radius)->constvalue);
	distance_expr->rounded = true;
	return distance_expr->sphere_radius > 0 && distance_expr->sphere_radius < LARGEST_CONSTANT;
}

/* Takes x + c, x - c, c - x, x * c or x / c into distance_expr, and returns x, or else NULL. */
static Expr *
unwrap_arithmetic(Operation operation, List *arguments, GjDistanceExpr *distance_expr)
{
	bool constant_first = IsA(linitial(arguments), Const);
	const Const *constant = list_nth(arguments, !constant_first);
	double c;

	Assert(list_length(arguments) == 2);
	if (!IsA(constant, Const) || constant->constisnull)
		return NULL;
	c = gj_number_value(constant->consttype, constant->constvalue);
	if (!(fabs(c) <= LARGEST_CONSTANT))
		return NULL;

	if (operation == ADD || operation == SUBTRACT)
	{
		distance_expr->offset +=
			distance_expr->factor * (operation == SUBTRACT && !constant_first ? -c : c);
		distance_expr->noise += fabs(distance_expr->factor * c);
		distance_expr->factor *= operation == SUBTRACT && constant_first ? -1 : 1;
	}
	else if (fabs(c) < 1 / LARGEST_CONSTANT || (operation == DIVIDE && constant_first))
		return NULL;
	else
		distance_expr->factor *= operation == MULTIPLY ? c : 1 / c;
	distance_expr->rounded = true;
	return list_nth(arguments, constant_first);
}

Expr *
gj_unwrap(PlannerInfo *root, GjCall call, GjDistanceExpr *distance_expr)
{
	if (distance_expr->sphere_radius > 0)
		return NULL;
	for (size_t i = 0; i < lengthof(steps); i++)
	{
		Operation operation = steps[i].operation;

		if (steps[i].function != call.function)
			continue;
		if (operation >= ADD)
			return unwrap_arithmetic(operation, call.arguments, distance_expr);
		distance_expr->factor *= operation == NEGATE ? -1 : 1;
		distance_expr->rounded = distance_expr->rounded || operation == ROUND;
		return linitial(call.arguments);
	}
	return gj_function_is(call.function, "earthdistance", "sec_to_gc") &&
				   gj_add_arc(root, call.function, distance_expr)
			   ? linitial(call.arguments)
			   : NULL;
}
