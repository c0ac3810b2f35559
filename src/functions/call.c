/*
 * call.c
 *		From the arguments of a call to a request.
 *
 * Arguments are known by the names that they are declared with, so that one table serves every
 * function and every overload.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "columns/column_list.h"
#include "columns/position.h"
#include "functions/call.h"

/* Parameter.target of an argument about the tables. */
#define RIGHT (1u << GJ_SIDE_BUILD)
#define LEFT (1u << GJ_SIDE_PROBE)
#define BOTH (LEFT | RIGHT)

typedef struct Parameter Parameter;

/* Stores an argument in the request. Returns NULL, or for a bad one what it must be instead. */
typedef const char *(*Setter)(GjJoinRequest *request, const Parameter *parameter, Datum value);

struct Parameter
{
	const char *name;
	Setter set;
	uint32 target;      /* the sides, or the flag */
	bool nullable;      /* NULL stands for the default */
	size_t list_offset; /* for set_list(): of the list in GjTableRequest */
};

static const char *
set_table(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		if (parameter->target & (1u << side))
			request->tables[side].relation = DatumGetObjectId(value);
	return NULL;
}

static const char *
set_list(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	List *names;

	if (!gj_parse_column_list(value, &names))
		return "a list of column names, such as 'x, y' or ARRAY['x', 'y']";
	if (names == NIL && !parameter->nullable)
		return "at least one column";
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		if (parameter->target & (1u << side))
			*(List **) ((char *) &request->tables[side] + parameter->list_offset) = names;
	return NULL;
}

static const char *
set_order(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	GjTableRequest *table = &request->tables[GJ_SIDE_BUILD];

	return gj_parse_sort_list(value, &table->order, &table->descending)
			   ? NULL
			   : "a list of column names, each with an optional ASC or DESC, such as 'x DESC, y'";
}

static const char *
set_eps(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	request->spec.eps = DatumGetFloat8(value) + 0.0;
	return isnan(request->spec.eps) ? "a number, not NaN" : NULL;
}

static const char *
set_k(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	request->spec.k = DatumGetInt64(value);
	return request->spec.k < 1 ? "at least 1" : NULL;
}

static const char *
set_min_points(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	request->spec.min_points = DatumGetInt64(value);
	return request->spec.min_points < 1 ? "at least 1" : NULL;
}

static const char *
set_neighbors(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	request->spec.neighbors = DatumGetFloat8(value);
	return request->spec.neighbors > 0 && isfinite(request->spec.neighbors)
			   ? NULL
			   : "a finite number above zero";
}

static const char *
set_metric(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	request->metric_given = true;
	request->spec.metric = gj_metric_by_name(TextDatumGetCString(value));
	return NULL;
}

static const char *
set_on_invalid(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	const char *action = TextDatumGetCString(value);

	request->skip_invalid = pg_strcasecmp(action, "skip") == 0;
	return request->skip_invalid || pg_strcasecmp(action, "error") == 0 ? NULL
																		: "'error' or 'skip'";
}

static const char *
set_flag(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	if (DatumGetBool(value))
		request->spec.flags |= parameter->target;
	return NULL;
}

static const char *
set_parts(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	request->spec.parts = Max(DatumGetInt64(value), 1);
	return DatumGetInt64(value) < 1 ? "at least 1" : NULL;
}

static const char *
set_part(GjJoinRequest *request, const Parameter *parameter, Datum value)
{
	request->spec.part = DatumGetInt64(value);
	return request->spec.part < 0 || request->spec.part >= request->spec.parts
			   ? "from 0 to parts - 1"
			   : NULL;
}

/* Applied in this order: one side's columns override those given for both. */
static const Parameter parameters[] = {
	{"tbl", set_table, BOTH, false},
	{"left_tbl", set_table, LEFT, false},
	{"right_tbl", set_table, RIGHT, false},
	{"cols", set_list, BOTH, false, offsetof(GjTableRequest, coordinates)},
	{"left_cols", set_list, LEFT, false, offsetof(GjTableRequest, coordinates)},
	{"right_cols", set_list, RIGHT, false, offsetof(GjTableRequest, coordinates)},
	{"eps", set_eps, 0, false},
	{"max_distance", set_eps, 0, true},
	{"k", set_k, 0, false},
	{"min_points", set_min_points, 0, false},
	{"neighbors", set_neighbors, 0, false},
	{"metric", set_metric, 0, true},
	{"id_col", set_list, BOTH, true, offsetof(GjTableRequest, ids)},
	{"left_id_col", set_list, LEFT, true, offsetof(GjTableRequest, ids)},
	{"right_id_col", set_list, RIGHT, true, offsetof(GjTableRequest, ids)},
	{"group_by", set_list, BOTH, true, offsetof(GjTableRequest, groups)},
	{"left_group_by", set_list, LEFT, true, offsetof(GjTableRequest, groups)},
	{"right_group_by", set_list, RIGHT, true, offsetof(GjTableRequest, groups)},
	{"order_by", set_order, 0, true},
	{"exclude_same_id", set_flag, GJ_EXCLUDE_SAME_ID, false},
	{"both_directions", set_flag, GJ_BOTH_DIRECTIONS, false},
	{"include_self", set_flag, GJ_INCLUDE_SELF, false},
	{"on_invalid", set_on_invalid, 0, false},
	{"parts", set_parts, 0, false},
	{"part", set_part, 0, false},
};

static bool
lists_expression(const Parameter *parameter, Datum value)
{
	return (parameter->set == set_list || parameter->set == set_order) &&
		   gj_looks_like_expression(TextDatumGetCString(value), ",\"{}");
}

static void
apply_argument(GjJoinRequest *request, const Parameter *parameter, NullableDatum argument,
			   bool strict)
{
	const char *demand =
		argument.isnull ? NULL : parameter->set(request, parameter, argument.value);

	if (strict && argument.isnull && !parameter->nullable)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be NULL", parameter->name));
	if (strict && demand != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be %s", parameter->name, demand),
				lists_expression(parameter, argument.value) ? errhint("%s", gj_expression_hint)
															: 0);
}

/*
 * Any string given as id_type picks the overload for text, so this refuses one such as 'uuid'. That
 * overload also gets a string that follows eps by position, unless the others take a metric there.
 */
static void
check_id_type(const char *given, const char *next_parameter)
{
	GjMetric metric;

	if (pg_strcasecmp(given, "text") == 0)
		return;
	if (gj_find_metric(given, &metric))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the metric must be passed by name"),
				errhint("Write metric => %s.", quote_literal_cstr(given)));
	if (strcmp(next_parameter, "metric") != 0 && pg_strcasecmp(given, "uuid") != 0 &&
		pg_strcasecmp(given, "bigint") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be passed by name", next_parameter),
				errdetail("A string in its place is taken for id_type, which must be a NULL of the "
						  "wanted type."),
				errhint("Write %s => %s.", next_parameter, quote_literal_cstr(given)));
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("id_type must be a NULL of the wanted type, such as NULL::uuid"));
}

static GjJoinRequest
read_arguments(const GjFunction *function, Oid declaration, const NullableDatum *arguments,
			   bool strict)
{
	double eps = function->kind == GJ_JOB_NEAREST ? INFINITY : strict ? 0 : NAN;
	GjJoinRequest request = {
		.spec = {.kind = function->kind, .flags = function->flags, .eps = eps, .parts = 1}};
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(declaration));
	Oid *types;
	char **names;
	char *modes;
	int input_count;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", declaration);
	input_count = ((Form_pg_proc) GETSTRUCT(tuple))->pronargs;
	request.schema = ((Form_pg_proc) GETSTRUCT(tuple))->pronamespace;

	/* The result columns follow the inputs, and the first is an id. */
	if (get_func_arg_info(tuple, &types, &names, &modes) > input_count)
		request.id_type = types[input_count];
	ReleaseSysCache(tuple);

	for (int i = 0; i < input_count && strict && request.id_type == TEXTOID; i++)
		if (strcmp(names[i], "id_type") == 0 && !arguments[i].isnull)
			check_id_type(NameStr(*DatumGetName(arguments[i].value)), names[i + 1]);
	for (size_t p = 0; p < lengthof(parameters); p++)
		for (int i = 0; i < input_count; i++)
			if (strcmp(names[i], parameters[p].name) == 0)
				apply_argument(&request, &parameters[p], arguments[i], strict);
	return request;
}

GjJoinRequest
gj_parse_call(const GjFunction *function, Oid declaration, const NullableDatum *arguments)
{
	GjJoinRequest request = read_arguments(function, declaration, arguments, true);

	/* No default metric has negative distances. */
	if (request.spec.eps < 0 && !gj_metrics[request.spec.metric].negative_eps)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not be negative",
					   function->kind == GJ_JOB_NEAREST ? "max_distance" : "eps"),
				errhint("Only metric inner_product has negative distances."));
	return request;
}

GjJoinRequest
gj_guess_call(const GjFunction *function, Oid declaration, const NullableDatum *arguments)
{
	return read_arguments(function, declaration, arguments, false);
}
