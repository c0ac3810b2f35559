/*
 * srid.c
 *		Following an SRID through PostGIS's constructors and casts.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "columns/globe.h"
#include "columns/postgis.h"
#include "nodes/shared/errors/srid.h"
#include "spellings/recognize.h"
#include "support/privileges.h"

#define ANY_SRID (-1)
#define WGS84_SRID 4326

bool
gj_has_srid(Node *expression)
{
	const GjColumnType *type = gj_column_type(exprType(expression));

	return type != NULL && type->open == gj_open_postgis;
}

static bool
calls(GjCall call, const char *name)
{
	return gj_function_is(call.function, "postgis", name);
}

static bool
is_maker(GjCall call)
{
	return calls(call, "st_makepoint") || calls(call, "st_point") || calls(call, "st_pointz");
}

static bool
is_cast(GjCall call)
{
	return (calls(call, "geography") || calls(call, "geometry")) &&
		   gj_has_srid(linitial(call.arguments));
}

/* The SRID of an expression in every row, or ANY_SRID. A modifier with SRID 0 allows any. */
static int32
fixed_srid(Node *expression)
{
	int32 typmod = exprTypmod(expression);
	GjCall call = gj_call_of((Expr *) expression);
	const Const *last = call.arguments != NIL ? llast(call.arguments) : NULL;
	int32 srid;

	if (typmod >= 0 && GJ_TYPMOD_SRID(typmod) != 0)
		return GJ_TYPMOD_SRID(typmod);
	if (last == NULL)
		return ANY_SRID;
	if (is_cast(call))
		return (srid = fixed_srid(linitial(call.arguments))) == 0 && calls(call, "geography")
				   ? WGS84_SRID
				   : srid;
	if (exprType((Node *) last) != INT4OID)
		return is_maker(call) ? 0 : ANY_SRID;
	return IsA(last, Const) && !last->constisnull &&
				   (is_maker(call) || calls(call, "st_setsrid") || calls(call, "st_transform"))
			   ? DatumGetInt32(last->constvalue)
			   : ANY_SRID;
}

bool
gj_have_same_srid(Node *one, Node *other)
{
	int32 srid = fixed_srid(one);

	/* A constant with the wrong SRID fails for every row alike. */
	if (IsA(one, Const) || IsA(other, Const))
		return Max(srid, fixed_srid(other)) != ANY_SRID;
	return srid != ANY_SRID && srid == fixed_srid(other);
}

bool
gj_is_typed_point(Node *expression)
{
	GjCall call = gj_call_of((Expr *) expression);

	if (exprTypmod(expression) >= 0 && GJ_TYPMOD_IS_POINT(exprTypmod(expression)))
		return true;
	if (is_cast(call) || calls(call, "st_setsrid") || calls(call, "st_transform"))
		return gj_is_typed_point(linitial(call.arguments));
	return is_maker(call);
}

bool
gj_is_typed_shape(Node *expression)
{
	return gj_typmod_is_shape(exprTypmod(expression)) && gj_has_srid(expression);
}

bool
gj_is_point_in_degrees(Node *expression)
{
	int32 srid = gj_has_srid(expression) ? fixed_srid(expression) : ANY_SRID;

	return srid != ANY_SRID && gj_is_typed_point(expression) &&
		   (srid == 0 || gj_srid_is_geographic(exprType(expression), srid));
}

/* A call of the PostGIS function of that name in type's schema. NULL without the privilege. */
static Expr *
make_call(Oid type, const char *name, Oid result, List *arguments)
{
	Oid types[] = {type, INT4OID};
	Oid function =
		GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						PointerGetDatum(buildoidvector(types, list_length(arguments))),
						ObjectIdGetDatum(GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace,
														 ObjectIdGetDatum(type))));

	if (!gj_function_is(function, "postgis", name) || !gj_may_execute(function))
		return NULL;
	return (Expr *) makeFuncExpr(function, result, arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* Replaces the first item of the list pair with the second, throughout an expression. */
static Node *
replace_position(Node *node, void *pair)
{
	return equal(node, linitial(pair)) ? lsecond(pair)
									   : expression_tree_mutator(node, replace_position, pair);
}

Expr *
gj_ignore_srid(Expr *expression, const GjMatchPlan *match)
{
	Expr *inner = match->positions[GJ_INNER];
	Expr *outer = match->positions[GJ_OUTER];
	Oid type = getBaseType(match->options.distance_expr.type);
	Expr *srid;
	Expr *moved;

	if (!gj_has_srid((Node *) inner) || gj_have_same_srid((Node *) inner, (Node *) outer) ||
		(srid = make_call(type, "st_srid", INT4OID, list_make1(outer))) == NULL ||
		(moved = make_call(type, "st_setsrid", type, list_make2(inner, srid))) == NULL)
		return expression;
	return (Expr *) replace_position((Node *) expression, list_make2(inner, moved));
}
