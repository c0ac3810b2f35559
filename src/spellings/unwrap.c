/*
 * unwrap.c
 *		Casts, rounding, arithmetic with constants, and earthdistance's arc.
 */
#include "postgres.h"

#include <float.h>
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

#include "spellings/formula/normal_form.h"
#include "spellings/unwrap.h"

/* GJ_MOST_STEPS constants up to this size cannot overflow a distance expression's factor. */
#define LARGEST_CONSTANT 1e20

/* The most decimal places, before or after the point, to which a distance may be rounded. */
#define MOST_PLACES 20

static const struct
{
	GjStep step;
	Oid functions[12];
} steps[] = {
	{GJ_STEP_KEEP,
	 {F_FLOAT8_FLOAT4, F_FLOAT8_INT8, F_FLOAT8_INT4, F_INT4_INT8, F_INT8_INT4, F_NUMERIC_INT8,
	  F_NUMERIC_INT4}},
	{GJ_STEP_CONVERT, {F_NUMERIC_FLOAT8, F_FLOAT8_NUMERIC}},
	{GJ_STEP_NARROW, {F_FLOAT4_FLOAT8, F_FLOAT4_NUMERIC}},
	{GJ_STEP_NEGATE, {F_FLOAT8UM, F_INT8UM, F_NUMERIC_UMINUS}},
	{GJ_STEP_ADD, {F_FLOAT8PL, F_INT48PL, F_INT84PL, F_NUMERIC_ADD}},
	{GJ_STEP_SUBTRACT, {F_FLOAT8MI, F_INT48MI, F_INT84MI, F_NUMERIC_SUB}},
	{GJ_STEP_MULTIPLY, {F_FLOAT8MUL, F_INT48MUL, F_INT84MUL, F_NUMERIC_MUL}},
	{GJ_STEP_DIVIDE, {F_FLOAT8DIV, F_NUMERIC_DIV}},
	{GJ_STEP_TO_PLACES,
	 {F_ROUND_FLOAT8, F_ROUND_NUMERIC_INT4, F_TRUNC_FLOAT8, F_TRUNC_NUMERIC_INT4, F_FLOOR_FLOAT8,
	  F_FLOOR_NUMERIC, F_CEIL_FLOAT8, F_CEIL_NUMERIC, F_CEILING_FLOAT8, F_CEILING_NUMERIC,
	  F_NUMERIC_NUMERIC_INT4}},
	{GJ_STEP_TO_INTEGER, {F_INT4_FLOAT8, F_INT8_FLOAT8, F_INT4_NUMERIC, F_INT8_NUMERIC}},
};

GjStep
gj_step_of(Oid function)
{
	for (size_t i = 0; i < lengthof(steps); i++)
		for (const Oid *known = steps[i].functions; OidIsValid(*known); known++)
			if (*known == function)
				return steps[i].step;
	return GJ_STEP_NONE;
}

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
unwrap_arithmetic(GjStep step, List *arguments, GjDistanceExpr *distance_expr)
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

	if (step == GJ_STEP_ADD || step == GJ_STEP_SUBTRACT)
	{
		distance_expr->offset +=
			distance_expr->factor * (step == GJ_STEP_SUBTRACT && !constant_first ? -c : c);
		distance_expr->noise +=
			(GJ_FEW_ROUNDINGS + distance_expr->blur) * fabs(distance_expr->factor * c);
		distance_expr->factor *= step == GJ_STEP_SUBTRACT && constant_first ? -1 : 1;
	}
	else if (fabs(c) < 1 / LARGEST_CONSTANT || (step == GJ_STEP_DIVIDE && constant_first))
		return NULL;
	else
		distance_expr->factor *= step == GJ_STEP_MULTIPLY ? c : 1 / c;
	distance_expr->rounded = true;
	return list_nth(arguments, constant_first);
}

/* Rounding moves a value by less than one unit of the last place that it keeps. */
static Expr *
unwrap_rounding(GjCall call, GjDistanceExpr *distance_expr)
{
	double places =
		list_length(call.arguments) > 1 ? gj_constant_number(lsecond(call.arguments)) : 0;

	/* A cast has the places in the low half of a type modifier. Negative ones seem too many. */
	if (call.function == F_NUMERIC_NUMERIC_INT4)
		places = fmod(places - VARHDRSZ, 0x10000);

	if (!(fabs(places) <= MOST_PLACES))
		return NULL;
	distance_expr->noise += fabs(distance_expr->factor) * 1.001 * pow(10, -places);
	distance_expr->rounded = true;
	return linitial(call.arguments);
}

Expr *
gj_unwrap(PlannerInfo *root, GjCall call, GjDistanceExpr *distance_expr)
{
	GjStep step = gj_step_of(call.function);

	if (distance_expr->sphere_radius > 0)
		return NULL;
	if (step >= GJ_STEP_TO_PLACES)
		return unwrap_rounding(call, distance_expr);
	if (step >= GJ_STEP_ADD)
		return unwrap_arithmetic(step, call.arguments, distance_expr);
	if (step == GJ_STEP_NONE && !(gj_function_is(call.function, "earthdistance", "sec_to_gc") &&
								  gj_add_arc(root, call.function, distance_expr)))
		return NULL;
	if (step == GJ_STEP_NARROW)
	{
		distance_expr->blur += FLT_EPSILON;
		distance_expr->noise += fabs(distance_expr->factor) * FLT_MIN;
	}
	distance_expr->factor *= step == GJ_STEP_NEGATE ? -1 : 1;
	distance_expr->rounded =
		distance_expr->rounded || step == GJ_STEP_CONVERT || step == GJ_STEP_NARROW;
	return linitial(call.arguments);
}
