/*
 * resolve_positions.c
 *		What the types of the coordinate columns decide, before a row is read.
 *
 * What only the rows can tell is left to formats.c.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "columns/position.h"
#include "tables/resolve.h"

static const GjColumnType *
supported_type(Oid relation, const GjColumn *column)
{
	const GjColumnType *type = gj_column_type(column->type);

	if (type == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s has unsupported type %s", gj_describe_column(relation, column),
					   format_type_be(column->type)),
				errhint("%s", gj_supported_types_hint));
	return type;
}

static void
take_default_metric(GjSpec *spec, const GjColumnType *type, bool first, const char *subject)
{
	if (!first && spec->metric != gj_default_join_metric(type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the columns have different default metrics"),
				errdetail("The default is %s for %s, and %s for another column.",
						  gj_metrics[gj_default_join_metric(type)].name, subject,
						  gj_metrics[spec->metric].name),
				errhint("Choose one with the metric argument."));
	spec->metric = gj_default_join_metric(type);
}

/* Sets spec's metric and element from one table. Returns the dimensions its types fix, or 0. */
static int32
resolve_side(const GjSource *source, bool metric_given, bool first_side, GjSpec *spec)
{
	const GjColumn *columns = source->columns + gj_key_count(&source->layout);
	int32 dims = 0;
	bool fixed = true;

	for (int i = 0; i < source->layout.coordinate_count; i++)
	{
		const GjColumnType *type = supported_type(source->relation, &columns[i]);
		char *subject = gj_describe_column(source->relation, &columns[i]);

		if (!metric_given)
			take_default_metric(spec, type, first_side && i == 0, subject);
		type = gj_column_type_under(spec->metric, columns[i].type);
		gj_check_metric_type(spec->metric, type, subject);

		/* Elements are listed from the widest down. */
		spec->element = Min(spec->element, gj_column_element(type));
		dims += type->dims;
		fixed = fixed && type->dims > 0;
	}
	if (!fixed)
		return 0;
	gj_check_dims(spec->metric, dims,
				  psprintf("The columns of table \"%s\" have %d.", source->label.table, dims));
	return dims;
}

void
gj_resolve_positions(const GjJoinRequest *request, const GjSource *sources, GjSpec *spec)
{
	int32 dims[GJ_SIDE_COUNT] = {0};

	spec->element = GJ_ELEMENT_BIT;
	for (int side = 0; side < gj_side_count(spec); side++)
		dims[side] = resolve_side(&sources[side], request->metric_given, side == 0, spec);

	if (dims[GJ_SIDE_BUILD] > 0 && dims[GJ_SIDE_PROBE] > 0 &&
		dims[GJ_SIDE_BUILD] != dims[GJ_SIDE_PROBE])
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("tables \"%s\" and \"%s\" have different dimensions",
					   sources[GJ_SIDE_PROBE].label.table, sources[GJ_SIDE_BUILD].label.table),
				errdetail("The left columns have %d, and the right columns have %d.",
						  dims[GJ_SIDE_PROBE], dims[GJ_SIDE_BUILD]),
				errhint("Name the same coordinates on both sides."));
}
