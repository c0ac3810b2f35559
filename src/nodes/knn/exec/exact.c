/*
 * exact.c
 *		Telling whether the loaded PostGIS measures two points just as the engine does.
 *
 * From 3.0 to 3.6, its planar distance of two points is the root of the sum of two squared
 * differences, with no special case. That is metric l2, in operations that IEEE 754 rounds in only
 * one way, unless its compiler fused a product with the sum or kept extra precision. Such a build
 * gives itself away on a few chosen pairs. Later versions are left out until somebody has read
 * them, because no number of trials rules out a special case.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "common/distance.h"
#include "nodes/knn/exec/exact.h"

#define LAST_KNOWN_MINOR '6'

/* Pairs of points whose distance changes under a fused product, extra precision or hypot(). */
static const double trials[][2][2] = {
	{{943.025, -954.933}, {-127.208, 756.528}},
	{{155.019, 225.703}, {-620.869, 805.666}},
	{{427.929, -493.705}, {-666.669, 560.294}},
	{{722.915, 815.18}, {-329.365, -359.063}},
};

/* The file of a C function, or NULL. */
static char *
library_of(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	char *library = NULL;
	bool is_null;
	Datum name;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	name = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_probin, &is_null);
	if (((Form_pg_proc) GETSTRUCT(tuple))->prolang == ClanguageId && !is_null)
		library = TextDatumGetCString(name);
	ReleaseSysCache(tuple);
	return library;
}

static bool
is_known_version(PGFunction get_version)
{
	LOCAL_FCINFO(call, 0);
	const char *version;

	InitFunctionCallInfoData(*call, NULL, 0, InvalidOid, NULL, NULL);
	version = TextDatumGetCString(get_version(call));
	return strlen(version) > 3 && strncmp(version, "3.", 2) == 0 &&
		   version[2] <= LAST_KNOWN_MINOR && version[3] == '.';
}

/*
 * Whether a function is ST_Distance of a known PostGIS. Its address tells, since several SQL names
 * lead to it and any of them can be replaced.
 */
static bool
is_known_function(const FmgrInfo *function)
{
	const char *library = library_of(function->fn_oid);
	PGFunction get_version;

	if (library == NULL || function->fn_addr != (PGFunction) load_external_function(
													library, "ST_Distance", false, NULL))
		return false;
	get_version = (PGFunction) load_external_function(library, "postgis_lib_version", false, NULL);
	return get_version != NULL && is_known_version(get_version);
}

static Datum
make_point(Oid type, const double *point)
{
	Oid input;
	Oid parameter;

	getTypeInputInfo(type, &input, &parameter);
	return OidInputFunctionCall(input, psprintf("POINT(%.17g %.17g)", point[0], point[1]),
								parameter, -1);
}

static bool
passes_trials(FmgrInfo *function, Oid type)
{
	for (size_t i = 0; i < lengthof(trials); i++)
		if (DatumGetFloat8(FunctionCall2(function, make_point(type, trials[i][0]),
										 make_point(type, trials[i][1]))) !=
			gj_l2_distance((GjFormat){GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, trials[i][0], trials[i][1]))
			return false;
	return true;
}

bool
gj_is_exact_call(const GjMatchPlan *plan, Expr *expression)
{
	const GjDistanceExpr *distance_expr = &plan->options.distance_expr;
	Expr *const *positions = plan->positions;
	bool is_operator = IsA(expression, OpExpr);
	List *arguments;
	FmgrInfo function;

	if (distance_expr->arithmetic != GJ_ARITHMETIC_PLANE ||
		(!is_operator && !IsA(expression, FuncExpr)))
		return false;
	arguments = is_operator ? ((OpExpr *) expression)->args : ((FuncExpr *) expression)->args;
	if (!equal(arguments, list_make2(positions[GJ_INNER], positions[GJ_OUTER])) &&
		!equal(arguments, list_make2(positions[GJ_OUTER], positions[GJ_INNER])))
		return false;
	fmgr_info(is_operator ? ((OpExpr *) expression)->opfuncid : ((FuncExpr *) expression)->funcid,
			  &function);
	return is_known_function(&function) &&
		   passes_trials(&function, getBaseType(distance_expr->type));
}
