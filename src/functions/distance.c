/*
 * distance.c
 *		gpujoin_distance(): the distance of two values, exactly as the joins define it.
 *
 * It is NULL where a join would say that a row matches nothing, and an error where a join would
 * call the row invalid.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "columns/position.h"
#include "columns/postgis.h"
#include "common/distance.h"
#include "support/compat.h"

#define METRIC_ARGUMENT 2

PG_FUNCTION_INFO_V1(gpujoin_distance_arrays);
PG_FUNCTION_INFO_V1(gpujoin_distance_values);
PG_FUNCTION_INFO_V1(gpujoin_distance_literals);

/* What a call site keeps, since its type and metric seldom change. */
typedef struct CallSite
{
	Oid type;
	const GjColumnType *column_type;
	bool metric_given;
	char metric_name[NAMEDATALEN];
	GjMetric metric;
	int32 checked_srid;
	GjSpheroid spheroid; /* of that SRID, if the metric needs one */
} CallSite;

static bool
is_same_metric(const CallSite *site, const text *name)
{
	if (name == NULL || !site->metric_given)
		return (name != NULL) == site->metric_given;
	return VARSIZE_ANY_EXHDR(name) == strlen(site->metric_name) &&
		   memcmp(VARDATA_ANY(name), site->metric_name, VARSIZE_ANY_EXHDR(name)) == 0;
}

static CallSite *
find_call_site(FunctionCallInfo fcinfo, Oid type)
{
	text *name = PG_ARGISNULL(METRIC_ARGUMENT) ? NULL : PG_GETARG_TEXT_PP(METRIC_ARGUMENT);
	CallSite *kept = fcinfo->flinfo->fn_extra;
	CallSite site;

	if (kept != NULL && kept->type == type && is_same_metric(kept, name))
		return kept;

	site =
		(CallSite){.type = type, .column_type = gj_column_type(type), .checked_srid = GJ_NO_SRID};
	if (site.column_type == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("gpujoin_distance does not support type %s", format_type_be(type)),
				errhint("%s", gj_supported_types_hint));
	site.metric = site.column_type->default_metric;
	site.metric_given = name != NULL;
	if (name != NULL)
	{
		site.metric = gj_metric_by_name(text_to_cstring(name));
		text_to_cstring_buffer(name, site.metric_name, sizeof(site.metric_name));
	}
	site.column_type = gj_column_type_under(site.metric, type);
	gj_check_metric_type(site.metric, site.column_type, psprintf("type %s", format_type_be(type)));

	if (kept == NULL)
		kept = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(CallSite));
	*kept = site;
	fcinfo->flinfo->fn_extra = kept;
	return kept;
}

/* An argument's coordinates, as gj_distance() takes them, or NULL if they are unusable. */
static char *
make_position(CallSite *site, const NullableDatum *argument, GjValue *value)
{
	GjPosition position = {
		.metric = site->metric,
		.element = gj_column_element(site->column_type),
		.count = 1,
		.types = &site->column_type,
		.values = value,
	};
	int column;
	GjFlaw flaw = gj_position_open(&position, argument, &column);
	char *coordinates;
	int32 dims;

	if (flaw == GJ_FLAW_NOT_A_POINT)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("an argument of gpujoin_distance is not a point"),
				errdetail("%s", gj_not_a_point_detail));
	if (flaw != GJ_FLAW_NONE)
		return NULL;

	dims = value->format.dims;
	if (!gj_dims_are_legal(site->metric, dims))
		gj_check_dims(site->metric, dims, psprintf("An argument has %d.", dims));
	if (value->format.srid != site->checked_srid)
	{
		gj_check_srid_metric(value->format.srid, site->metric, site->metric_given, "an argument");
		if (gj_metric_is(site->metric, GJ_ON_SPHEROID))
			site->spheroid = gj_srid_spheroid(value->format.srid);
		site->checked_srid = value->format.srid;
	}

	coordinates = palloc(gj_position_bytes(position.element, dims));
	flaw = gj_position_write(&position, dims, coordinates);
	if (flaw == GJ_FLAW_LATITUDE)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("latitude %.15g is out of range",
					   gj_coordinate(position.element, coordinates, 1)),
				errhint("Are the coordinates swapped? Longitude comes first."));
	return flaw == GJ_FLAW_NONE ? coordinates : NULL;
}

static Datum
distance(FunctionCallInfo fcinfo, Oid type, const NullableDatum arguments[2])
{
	CallSite *site = find_call_site(fcinfo, type);
	GjValue a;
	GjValue b;
	const char *position_a = make_position(site, &arguments[0], &a);
	const char *position_b = make_position(site, &arguments[1], &b);
	bool dims_differ;

	if (position_a == NULL || position_b == NULL)
		PG_RETURN_NULL();
	dims_differ = a.format.dims != b.format.dims;
	if (dims_differ || a.format.srid != b.format.srid)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("the arguments of gpujoin_distance have different %s",
					   dims_differ ? "dimensions" : "SRIDs"),
				errdetail("The first has %d, and the second has %d.",
						  dims_differ ? a.format.dims : a.format.srid,
						  dims_differ ? b.format.dims : b.format.srid));

	PG_RETURN_FLOAT8(gj_distance((GjFormat){site->metric, gj_column_element(site->column_type),
											a.format.dims, site->spheroid},
								 position_a, position_b));
}

Datum
gpujoin_distance_arrays(PG_FUNCTION_ARGS)
{
	return distance(fcinfo, FLOAT8ARRAYOID, fcinfo->args);
}

/* Reads 1, 2 in any kind of brackets or in none, as arrays, points and vectors are written. */
static Datum
parse_numbers(char *literal)
{
	static const char openers[] = "{[(";
	static const char closers[] = "}])";
	char *end = literal + strlen(literal);
	const char *opener;

	while (scanner_isspace(*literal))
		literal++;
	while (end > literal && scanner_isspace(end[-1]))
		end--;
	opener = end - literal >= 2 ? strchr(openers, *literal) : NULL;
	if (opener != NULL && end[-1] == closers[opener - openers])
	{
		literal++;
		end--;
	}
	return OidInputFunctionCall(F_ARRAY_IN, psprintf("{%.*s}", (int) (end - literal), literal),
								FLOAT8OID, -1);
}

Datum
gpujoin_distance_literals(PG_FUNCTION_ARGS)
{
	bool bits =
		!PG_ARGISNULL(METRIC_ARGUMENT) &&
		gj_metric_on_bits(gj_metric_by_name(text_to_cstring(PG_GETARG_TEXT_PP(METRIC_ARGUMENT))));
	NullableDatum arguments[] = {fcinfo->args[0], fcinfo->args[1]};

	for (size_t i = 0; i < lengthof(arguments); i++)
		if (!arguments[i].isnull)
		{
			char *literal = TextDatumGetCString(arguments[i].value);

			arguments[i].value = bits ? OidInputFunctionCall(F_VARBIT_IN, literal, VARBITOID, -1)
									  : parse_numbers(literal);
		}
	return distance(fcinfo, bits ? VARBITOID : FLOAT8ARRAYOID, arguments);
}

Datum
gpujoin_distance_values(PG_FUNCTION_ARGS)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);

	return type == TEXTOID || type == VARCHAROID ? gpujoin_distance_literals(fcinfo)
												 : distance(fcinfo, type, fcinfo->args);
}
