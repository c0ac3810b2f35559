/*
 * resolve_keys.c
 *		How ids and groups are compared, within a table and between two.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "support/ensure.h"
#include "tables/resolve.h"

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* Whether values are equal exactly when their bits are. Groups need no more than that. */
static bool
is_integer_like(Oid type)
{
	return is_integer(type) || type == BOOLOID || type == CHAROID || type == OIDOID ||
		   type == DATEOID || type == TIMEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID ||
		   type_is_enum(type);
}

static bool
is_deterministic(Oid collation)
{
	return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

/* The type that SQL's = would compare two types as, or InvalidOid. */
static Oid
common_type(Oid left, Oid right)
{
	Oid types[] = {left, right};
	List *values =
		list_make2(makeNullConst(left, -1, InvalidOid), makeNullConst(right, -1, InvalidOid));
	Oid common = select_common_type(NULL, values, NULL, NULL);
	Oid targets[2];

	/* select_common_type() answers for a UNION. An operator differs for floats and strings. */
	if (common == FLOAT4OID)
		common = FLOAT8OID;
	if (common == VARCHAROID || common == BPCHAROID || common == NAMEOID)
		common = left == BPCHAROID && right == VARCHAROID   ? BPCHAROID
				 : left == VARCHAROID && right == BPCHAROID ? BPCHAROID
															: TEXTOID;
	targets[0] = targets[1] = common;
	return OidIsValid(common) && can_coerce_type(2, types, targets, COERCION_IMPLICIT) ? common
																					   : InvalidOid;
}

/* Whether an id still prints as its table would print it after a cast. */
static bool
cast_keeps_text(Oid from, Oid to)
{
	return from == to || (is_integer(from) && (is_integer(to) || to == NUMERICOID)) ||
		   (TypeCategory(from) == TYPCATEGORY_STRING && to == TEXTOID);
}

static void
cast_column(GjColumn *column, Oid type)
{
	column->cast = column->type != type;
	gj_set_column_type(column, type);
}

/* The collation to compare by, or InvalidOid. The right's is preferred, as its ids break ties. */
static Oid
common_collation(Oid left, Oid right)
{
	if (left == right || (is_deterministic(left) && is_deterministic(right)))
		return right;
	return left == DEFAULT_COLLATION_OID    ? right
		   : right == DEFAULT_COLLATION_OID ? left
											: InvalidOid;
}

/* Gives column i of each side's ids, or of its groups, one type and one collation. */
static void
unify_columns(GjSource *sources, bool ids, int i)
{
	GjSource *probe = &sources[GJ_SIDE_PROBE];
	GjSource *build = &sources[GJ_SIDE_BUILD];
	GjColumn *left = &probe->columns[ids ? i : gj_first_group(&probe->layout) + i];
	GjColumn *right = &build->columns[ids ? i : gj_first_group(&build->layout) + i];
	Oid type = left->type == right->type ? left->type : common_type(left->type, right->type);
	Oid collation = common_collation(left->collation, right->collation);
	const char *hint = ids ? "exclude_same_id compares them. Convert one in a view."
						   : "group_by compares them. Convert one in a view.";

	if (!OidIsValid(type) ||
		(ids && !(cast_keeps_text(left->type, type) && cast_keeps_text(right->type, type))))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s cannot be compared with %s", gj_describe_column(probe->relation, left),
					   gj_describe_column(build->relation, right)),
				errdetail("Their types are %s and %s.", format_type_be(left->type),
						  format_type_be(right->type)),
				errhint("%s", hint));
	if (!OidIsValid(collation) && type_is_collatable(type))
		ereport(ERROR, errcode(ERRCODE_COLLATION_MISMATCH),
				errmsg("%s and %s have conflicting collations",
					   gj_describe_column(probe->relation, left),
					   gj_describe_column(build->relation, right)),
				errhint("%s", hint));

	cast_column(left, type);
	cast_column(right, type);
	left->collation = right->collation = collation;
}

static void
unify_keys(GjSource *sources, bool ids)
{
	const GjRowLayout *probe = &sources[GJ_SIDE_PROBE].layout;
	const GjRowLayout *build = &sources[GJ_SIDE_BUILD].layout;
	int left_count = ids ? probe->id_count : probe->group_count;
	int right_count = ids ? build->id_count : build->group_count;

	if (left_count != right_count)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("tables \"%s\" and \"%s\" have different numbers of %s columns",
					   sources[GJ_SIDE_PROBE].label.table, sources[GJ_SIDE_BUILD].label.table,
					   ids ? "id" : "group"),
				errdetail("The left table has %d, and the right table has %d.", left_count,
						  right_count),
				errhint("%s compares them one by one.", ids ? "exclude_same_id" : "group_by"));
	for (int i = 0; i < left_count; i++)
		unify_columns(sources, ids, i);
}

static void
check_sortable(const GjSource *source, const GjColumn *columns, int count)
{
	for (int i = 0; i < count; i++)
		if (!OidIsValid(lookup_type_cache(columns[i].type, TYPECACHE_LT_OPR)->lt_opr))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("%s cannot be %s", gj_describe_column(source->relation, &columns[i]),
						   columns[i].nullable ? "in order_by" : "an id or a group"),
					errdetail("Type %s has no ordering.", format_type_be(columns[i].type)),
					errhint("Convert it in a view."));
}

static Oid
type_of_ids(const GjSource *source)
{
	return source->layout.id_count == 1 ? source->columns[0].type : RECORDOID;
}

/* How a source's ids reach the engine. "other" is the other table, or in a self-join the same. */
static GjKeyMode
id_mode(const GjSource *source, const GjSource *other, Oid id_type)
{
	Oid type = type_of_ids(source);

	if (!OidIsValid(id_type))
		return GJ_KEY_UNUSED;
	if ((id_type == INT8OID && !is_integer(type)) || (id_type == UUIDOID && type != UUIDOID))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the ids of table \"%s\" cannot be returned as %s", source->label.table,
					   format_type_be(id_type)),
				errdetail("The id is %s, of type %s.", source->label.id, format_type_be(type)),
				errhint("Pass id_type => NULL::%s.",
						type == UUIDOID && type_of_ids(other) == UUIDOID ? "uuid" : "text"));
	if (is_integer(type) && source->layout.order_count == 0)
		return GJ_KEY_INTEGER;
	check_sortable(source, source->columns, gj_first_group(&source->layout));
	return GJ_KEY_RANKED;
}

static GjKeyMode
group_mode(GjSource *source)
{
	GjColumn *groups = source->columns + gj_first_group(&source->layout);
	int count = source->layout.group_count;

	if (count == 0)
		return GJ_KEY_UNUSED;
	if (count == 1 && is_integer_like(groups[0].type))
		return GJ_KEY_INTEGER;
	check_sortable(source, groups, count);

	/* The order of groups does not matter, and bytes sort fastest. */
	for (int i = 0; i < count; i++)
		if ((groups[i].type == TEXTOID || groups[i].type == VARCHAROID) &&
			is_deterministic(groups[i].collation))
			groups[i].collation = C_COLLATION_OID;
	return GJ_KEY_RANKED;
}

void
gj_resolve_keys(const GjJoinRequest *request, GjSource *sources, GjSpec *spec)
{
	if (gj_side_count(spec) == 2)
		unify_keys(sources, false);
	if (spec->flags & GJ_EXCLUDE_SAME_ID)
		unify_keys(sources, true);

	for (int side = 0; side < gj_side_count(spec); side++)
	{
		GjSource *source = &sources[side];

		source->layout.id_mode =
			id_mode(source, &sources[gj_side_count(spec) - 1 - side], request->id_type);
		source->layout.group_mode = group_mode(source);
		if (source->layout.group_mode != GJ_KEY_UNUSED)
			spec->flags |= GJ_GROUPED;

		/* Ranking finds the repeats among other ids. */
		if (source->layout.id_mode == GJ_KEY_INTEGER && !source->ids_unique)
			spec->flags |= side == GJ_SIDE_BUILD ? GJ_CHECK_BUILD_IDS : GJ_CHECK_PROBE_IDS;
	}

	/* The engine compares the two tables' int64s, so they must be made in the same way. */
	GJ_ENSURE(sources->layout.group_mode == sources[gj_side_count(spec) - 1].layout.group_mode);
	GJ_ENSURE(!(spec->flags & GJ_EXCLUDE_SAME_ID) ||
			  sources->layout.id_mode == sources[gj_side_count(spec) - 1].layout.id_mode);
}
