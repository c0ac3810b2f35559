/*
 * calls.c
 *		The functions and operators that are known never, or hardly ever, to raise an error.
 *
 * They are known by name, among those of PostgreSQL and of the extensions whose types we read.
 * Leaving one out is safe: it costs only the joins that cannot then be guarded.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "nodes/shared/errors/range.h"
#include "nodes/shared/errors/risk.h"
#include "nodes/shared/errors/srid.h"
#include "spellings/formula/normal_form.h"
#include "support/extension_of.h"

typedef enum Rule
{
	SAFE,
	SAFE_IN_FIRST,      /* if no other argument varies by row, as with a pattern */
	SAFE_IN_LAST,       /* if the first argument, such as a unit, does not vary by row */
	SAFE_IF_ALIKE,      /* if the first two arguments are sure to have one SRID or dimension */
	SAFE_ON_POINT,      /* if the first argument is sure to be a point */
	REMOTE_IF_SQUARE,   /* if the exponent is 2 */
	REMOTE_IF_POSITIVE, /* if the argument cannot be negative */
	REMOTE_IF_CLAMPED,  /* if the argument lies from -1 to 1 */
	REMOTE
} Rule;

typedef struct Family
{
	const char *extension; /* NULL for PostgreSQL itself */
	Rule rule;
	const char *names; /* each has a space before and after it */
} Family;

static const Family functions[] = {
	{NULL, SAFE,
	 " age array_length array_lower array_ndims array_upper atan atan2 bit_count box btrim cardinality "
	 "ceil ceiling char_length circle concat concat_ws floor initcap isfinite jsonb_extract_path "
	 "jsonb_extract_path_text jsonb_typeof left length lower ltrim md5 num_nonnulls num_nulls "
	 "octet_length overlaps point point_distance position radians radius replace reverse right round rtrim sign "
	 "starts_with strpos to_jsonb translate trunc upper "},
	{NULL, SAFE_IN_FIRST, " split_part substr substring to_char "},
	{NULL, SAFE_IN_LAST, " date_part date_trunc extract timezone "},
	{NULL, SAFE_IF_ALIKE, " bitand bitor bitxor "},
	{NULL, REMOTE, " abs cos cosd degrees sin sind "},
	{NULL, REMOTE_IF_SQUARE, " dpow numeric_power pow power "},
	{NULL, REMOTE_IF_POSITIVE, " dsqrt sqrt "},
	{NULL, REMOTE_IF_CLAMPED, " acos acosd asin asind "},
	{"cube", SAFE,
	 " cube_distance cube_dim cube_enlarge cube_is_point distance_chebyshev distance_taxicab "},
	{"cube", REMOTE, " cube "},
	{"earthdistance", REMOTE, " earth_box earth_distance gc_to_sec ll_to_earth sec_to_gc "},
	{"gpujoin", REMOTE, " gpujoin_distance "},
	{"postgis", SAFE,
	 " geometrytype st_envelope st_expand st_force2d st_geometrytype st_isempty st_makepoint "
	 "st_ndims st_npoints st_point st_pointz st_srid "},
	{"postgis", SAFE_IN_FIRST, " st_setsrid "},
	{"postgis", SAFE_IF_ALIKE,
	 " geography_distance_knn geometry_distance_centroid st_3ddistance st_3ddwithin st_distance "
	 "st_dwithin "},
	{"postgis", SAFE_ON_POINT, " st_centroid st_x st_y st_z "},
	{"postgis", REMOTE,
	 " geometry_distance_centroid_nd st_area st_buffer st_contains st_containsproperly st_coveredby "
	 "st_covers st_crosses st_intersects st_length st_overlaps st_touches st_within "},
	{"q3c", SAFE, " q3c_ang2ipix q3c_dist q3c_seloper q3c_sindist "},
	{"q3c", REMOTE, " q3c_nearby_it q3c_radial_query_it "},
	{"vector", SAFE, " binary_quantize l2_norm l2_normalize vector_dims vector_norm "},
	{"vector", SAFE_IF_ALIKE,
	 " cosine_distance halfvec_negative_inner_product hamming_distance inner_product jaccard_distance l1_distance "
	 "l2_distance vector_negative_inner_product "},
};

/* These compare or look up, whichever type they are for. */
static const char safe_operators[] = " = <> < <= > >= && &&& @> <@ ? ?| ?& -> ->> #> #>> ^@ ~= ";
static const char pattern_operators[] = " ~~ !~~ ~~* !~~* ~ !~ ~* !~* ";

static bool
is_among(const char *name, const char *names)
{
	size_t length = strlen(name);

	if (length == 0 || strchr(name, ' ') != NULL)
		return false;
	for (const char *found = names; (found = strstr(found + 1, name)) != NULL;)
		if (found[-1] == ' ' && found[length] == ' ')
			return true;
	return false;
}

/* NULL for a function of PostgreSQL itself, and empty for one of no extension. */
static const char *
extension_of(Oid function)
{
	const char *extension;

	if (function < FirstNormalObjectId)
		return NULL;
	extension = gj_extension_of(ProcedureRelationId, function);
	return extension != NULL ? extension : "";
}

static bool
are_alike(List *arguments)
{
	Node *first = linitial(arguments);
	Node *second = lsecond(arguments);

	if (gj_has_srid(first))
		return gj_have_same_srid(first, second);
	return exprTypmod(first) >= 0 && exprTypmod(first) == exprTypmod(second) &&
		   exprType(first) != VARBITOID;
}

static GjRisk
apply_rule(Rule rule, List *arguments)
{
	switch (rule)
	{
		case SAFE:
			return GJ_RISK_NONE;
		case SAFE_IN_FIRST:
			return gj_varies_by_row(list_copy_tail(arguments, 1)) ? GJ_RISK_REAL : GJ_RISK_NONE;
		case SAFE_IN_LAST:
			return gj_varies_by_row(linitial(arguments)) ? GJ_RISK_REAL : GJ_RISK_NONE;
		case SAFE_IF_ALIKE:
			return are_alike(arguments) && !gj_varies_by_row(list_copy_tail(arguments, 2))
					   ? GJ_RISK_NONE
					   : GJ_RISK_REMOTE;
		case SAFE_ON_POINT:
			return gj_is_typed_point(linitial(arguments)) ? GJ_RISK_NONE : GJ_RISK_REAL;
		case REMOTE_IF_SQUARE:
			return gj_constant_number(lsecond(arguments)) == 2 ? GJ_RISK_REMOTE : GJ_RISK_REAL;
		case REMOTE_IF_POSITIVE:
			return gj_stays_within(linitial(arguments), 0, INFINITY) ? GJ_RISK_REMOTE
																	 : GJ_RISK_REAL;
		case REMOTE_IF_CLAMPED:
			return gj_stays_within(linitial(arguments), -1, 1) ? GJ_RISK_REMOTE : GJ_RISK_REAL;
		case REMOTE:
			break;
	}
	return GJ_RISK_REMOTE;
}

static GjRisk
function_risk(GjCall call)
{
	const char *extension = extension_of(call.function);
	const char *name = get_func_name(call.function);

	for (const Family *family = functions; family < functions + lengthof(functions); family++)
		if ((extension == NULL
				 ? family->extension == NULL
				 : family->extension != NULL && strcmp(family->extension, extension) == 0) &&
			is_among(name, family->names))
			return apply_rule(family->rule, call.arguments);
	return GJ_RISK_REAL;
}

/* Ranks the numeric types, so that each holds the range of those below it. -1 for other types. */
static int
number_rank(Oid type)
{
	static const Oid types[] = {INT2OID, INT4OID, INT8OID, FLOAT4OID, FLOAT8OID, NUMERICOID};

	for (int rank = 0; rank < (int) lengthof(types); rank++)
		if (types[rank] == type)
			return rank;
	return -1;
}

static bool
is_float(Oid type)
{
	return type == FLOAT4OID || type == FLOAT8OID;
}

/* The risk of +, -, *, / or % with a result of this type. A numeric never overflows in practice. */
static GjRisk
arithmetic_risk(char symbol, Oid type, List *arguments)
{
	double constant = gj_constant_number(llast(arguments));
	bool divides = symbol == '/' || symbol == '%';

	if (divides && gj_varies_by_row(llast(arguments)))
		return GJ_RISK_REAL;
	if (isnan(constant) && !divides)
		constant = gj_constant_number(linitial(arguments));
	if (type == NUMERICOID || symbol == '%' ||
		(divides         ? fabs(constant) > 1
		 : symbol == '*' ? constant >= 0 && constant <= 1
						 : constant == 0))
		return GJ_RISK_NONE;

	/* Adding an ordinary constant to the largest float does not change it, so cannot overflow. */
	if (is_float(type) && (symbol == '+' || symbol == '-') &&
		(list_length(arguments) == 1 || fabs(constant) < 1e20))
		return GJ_RISK_NONE;
	return symbol == '*' && (type == INT2OID || type == INT4OID) ? GJ_RISK_REAL : GJ_RISK_REMOTE;
}

static GjRisk
operator_risk(Oid opno, List *arguments)
{
	GjCall call = {get_opcode(opno), arguments};
	const char *extension;
	const char *name;
	Oid type;
	TYPCATEGORY category;

	if (get_func_leakproof(call.function))
		return GJ_RISK_NONE;
	extension = extension_of(call.function);
	name = get_opname(opno);
	if (extension != NULL && *extension == '\0')
		return GJ_RISK_REAL;
	if (is_among(name, safe_operators))
		return GJ_RISK_NONE;
	if (is_among(name, pattern_operators))
		return apply_rule(SAFE_IN_FIRST, arguments);
	if (extension != NULL)
		return function_risk(call);
	type = get_op_rettype(opno);
	category = TypeCategory(type);
	if (strcmp(name, "<->") == 0 || (strcmp(name, "||") == 0 && category == TYPCATEGORY_STRING) ||
		(is_among(name, " & | # << >> ") && category == TYPCATEGORY_NUMERIC))
		return GJ_RISK_NONE;
	if (is_among(name, " + - * / % ") &&
		(number_rank(type) >= 0 || category == TYPCATEGORY_DATETIME ||
		 category == TYPCATEGORY_TIMESPAN))
		return arithmetic_risk(name[0], type, arguments);
	return function_risk(call);
}

static GjRisk
cast_risk(const FuncExpr *cast)
{
	Node *argument = linitial(cast->args);
	Oid from = getBaseType(exprType(argument));
	Oid to = cast->funcresulttype;
	int32 typmod;

	if (cast->funcid == F_BIT_INT4_INT4 || cast->funcid == F_BIT_INT8_INT4)
		return GJ_RISK_NONE;
	if (exprIsLengthCoercion((const Node *) cast, &typmod) && typmod >= 0)
		return from == to && typmod == exprTypmod(argument) ? GJ_RISK_NONE : GJ_RISK_REAL;
	if (gj_function_is(cast->funcid, "postgis", "geography"))
		return gj_is_point_in_degrees(argument) ? GJ_RISK_NONE : GJ_RISK_REAL;
	if (gj_function_is(cast->funcid, "postgis", "geometry"))
		return gj_has_srid(argument) || from == POINTOID ? GJ_RISK_NONE : GJ_RISK_REAL;
	if (cast->funcid >= FirstNormalObjectId)
		return function_risk(gj_call_of((Expr *) cast));
	if (number_rank(from) >= 0 && number_rank(to) >= 0)
		return number_rank(from) < number_rank(to) || to == FLOAT8OID ? GJ_RISK_NONE
			   : to == FLOAT4OID                                      ? GJ_RISK_REMOTE
																	  : GJ_RISK_REAL;
	return TypeCategory(to) == TYPCATEGORY_STRING || from == BOOLOID || to == POINTOID ||
				   (TypeCategory(from) == TYPCATEGORY_DATETIME &&
					TypeCategory(to) == TYPCATEGORY_DATETIME)
			   ? GJ_RISK_NONE
			   : GJ_RISK_REAL;
}

GjRisk
gj_call_risk(Expr *call)
{
	const FuncExpr *function = (const FuncExpr *) call;

	if (IsA(call, ScalarArrayOpExpr))
		return operator_risk(((ScalarArrayOpExpr *) call)->opno,
							 ((ScalarArrayOpExpr *) call)->args);
	if (!IsA(call, FuncExpr))
		return operator_risk(((OpExpr *) call)->opno, ((OpExpr *) call)->args);
	if (get_func_leakproof(function->funcid))
		return GJ_RISK_NONE;

	/* A cast may be written as a call, as in geography(g) and float8(x). */
	if (function->funcformat == COERCE_EXPLICIT_CAST ||
		function->funcformat == COERCE_IMPLICIT_CAST ||
		(list_length(function->args) == 1 &&
		 is_among(get_func_name(function->funcid), " float8 geography geometry ")))
		return cast_risk(function);
	return function_risk(gj_call_of(call));
}
