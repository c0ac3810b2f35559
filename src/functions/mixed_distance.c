/*
 * mixed_distance.c
 *		gpujoin_distance() of an array, as drivers send a list, and a value of another type.
 *
 * The value stands for the array of its coordinates. For pgvector's types the planner puts
 * that cast in the call's place, so that the plan nodes and the index know the distance.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "columns/position.h"

PG_FUNCTION_INFO_V1(gpujoin_distance_mixed);
PG_FUNCTION_INFO_V1(gpujoin_distance_support);

extern Datum gpujoin_distance_arrays(PG_FUNCTION_ARGS);

/* NULL if the coordinates are unusable. A geometry is refused, as an array has no SRID. */
static NullableDatum
as_array(Oid type, NullableDatum value)
{
	const GjColumnType *column_type = gj_column_type(type);
	GjPosition position;
	double *coordinates;
	Datum *items;
	GjFlaw flaw;
	int32 dims;

	if (column_type == NULL || column_type->open == gj_open_postgis ||
		column_type->encoding == GJ_ENCODING_BIT)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("gpujoin_distance cannot compare type %s with an array", format_type_be(type)),
			errhint("Cast one argument to the other's type."));
	gj_position_init(&position, GJ_METRIC_L2, GJ_ELEMENT_F64, 1, &type);
	if ((flaw = gj_position_open(&position, &value, &(int){0})) == GJ_FLAW_NOT_A_POINT)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("an argument of gpujoin_distance is not a point"),
				errdetail("%s", gj_not_a_point_detail));
	if (flaw != GJ_FLAW_NONE)
		return (NullableDatum){.isnull = true};
	dims = position.values[0].format.dims;
	coordinates = palloc(dims * sizeof(double));
	items = palloc(dims * sizeof(Datum));
	(void) gj_position_write(&position, dims, (char *) coordinates);
	for (int i = 0; i < dims; i++)
		items[i] = Float8GetDatum(coordinates[i]);
	return (NullableDatum){PointerGetDatum(
		construct_array(items, dims, FLOAT8OID, sizeof(double), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE))};
}

Datum
gpujoin_distance_mixed(PG_FUNCTION_ARGS)
{
	LOCAL_FCINFO(call, 3);
	int other = get_fn_expr_argtype(fcinfo->flinfo, 0) == FLOAT8ARRAYOID;
	Datum distance;

	memcpy(call, fcinfo, SizeForFunctionCallInfo(3));
	call->args[other] = as_array(get_fn_expr_argtype(fcinfo->flinfo, other), fcinfo->args[other]);
	distance = gpujoin_distance_arrays(call);
	fcinfo->isnull = call->isnull;
	return distance;
}

static Node *
cast_to(Node *value, Oid type)
{
	return value == NULL ? NULL
						 : coerce_to_target_type(NULL, value, exprType(value), type, -1,
												 COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
}

Datum
gpujoin_distance_support(PG_FUNCTION_ARGS)
{
	const SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);
	const GjColumnType *type;
	ListCell *other;
	FuncExpr *call;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	call = copyObject(request->fcall);
	other = list_nth_cell(call->args, exprType(linitial(call->args)) == FLOAT8ARRAYOID);
	type = gj_column_type(exprType(lfirst(other)));
	if (type == NULL || type->open != gj_open_pgvector)
		PG_RETURN_POINTER(NULL);
	lfirst(other) = cast_to(cast_to(lfirst(other), FLOAT4ARRAYOID), FLOAT8ARRAYOID);
	call->funcid = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("gpujoin_distance"),
		PointerGetDatum(buildoidvector((Oid[]){FLOAT8ARRAYOID, FLOAT8ARRAYOID, TEXTOID}, 3)),
		ObjectIdGetDatum(get_func_namespace(call->funcid)));
	if (lfirst(other) == NULL || !OidIsValid(call->funcid))
		PG_RETURN_POINTER(NULL);
	PG_RETURN_POINTER(eval_const_expressions(request->root, (Node *) call));
}
