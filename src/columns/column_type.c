/*
 * column_type.c
 *		The table of types that can hold coordinates.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "columns/column_type.h"
#include "support/extension_of.h"

static const GjColumnType column_types[] = {
	{NULL, NULL, FLOAT8OID, GJ_ENCODING_F64, gj_open_number, 1, GJ_METRIC_L2},
	{NULL, NULL, FLOAT4OID, GJ_ENCODING_F32, gj_open_number, 1, GJ_METRIC_L2},
	{NULL, NULL, INT2OID, GJ_ENCODING_INT16, gj_open_number, 1, GJ_METRIC_L2},
	{NULL, NULL, INT4OID, GJ_ENCODING_INT32, gj_open_number, 1, GJ_METRIC_L2},
	{NULL, NULL, INT8OID, GJ_ENCODING_INT64, gj_open_number, 1, GJ_METRIC_L2},
	{NULL, NULL, NUMERICOID, GJ_ENCODING_NUMERIC, gj_open_number, 1, GJ_METRIC_L2},
	{NULL, NULL, FLOAT8ARRAYOID, GJ_ENCODING_F64, gj_open_array, 0, GJ_METRIC_L2},
	{NULL, NULL, FLOAT4ARRAYOID, GJ_ENCODING_F32, gj_open_array, 0, GJ_METRIC_L2},
	{NULL, NULL, INT2ARRAYOID, GJ_ENCODING_INT16, gj_open_array, 0, GJ_METRIC_L2},
	{NULL, NULL, INT4ARRAYOID, GJ_ENCODING_INT32, gj_open_array, 0, GJ_METRIC_L2},
	{NULL, NULL, INT8ARRAYOID, GJ_ENCODING_INT64, gj_open_array, 0, GJ_METRIC_L2},
	{NULL, NULL, NUMERICARRAYOID, GJ_ENCODING_NUMERIC, gj_open_array, 0, GJ_METRIC_L2},
	{NULL, NULL, POINTOID, GJ_ENCODING_F64, gj_open_point, 2, GJ_METRIC_L2},
	{NULL, NULL, BITOID, GJ_ENCODING_BIT, gj_open_bits, 0, GJ_METRIC_HAMMING},
	{NULL, NULL, VARBITOID, GJ_ENCODING_BIT, gj_open_bits, 0, GJ_METRIC_HAMMING},
	{"cube", "cube", InvalidOid, GJ_ENCODING_F64, gj_open_cube, 0, GJ_METRIC_L2},
	{"vector", "vector", InvalidOid, GJ_ENCODING_F32, gj_open_pgvector, 0, GJ_METRIC_L2},
	{"vector", "halfvec", InvalidOid, GJ_ENCODING_F16, gj_open_pgvector, 0, GJ_METRIC_L2},
	{"postgis", "geometry", InvalidOid, GJ_ENCODING_F64, gj_open_postgis, 0, GJ_METRIC_L2},
	{"postgis", "geography", InvalidOid, GJ_ENCODING_F64, gj_open_postgis, 0, GJ_METRIC_HAVERSINE},
};

static const GjColumnType integers_as_bits[] = {
	{NULL, NULL, INT4OID, GJ_ENCODING_BIT, gj_open_integer_bits, 32, GJ_METRIC_HAMMING},
	{NULL, NULL, INT8OID, GJ_ENCODING_BIT, gj_open_integer_bits, 64, GJ_METRIC_HAMMING},
};

const char gj_supported_types_hint[] =
	"Coordinates can be numbers, arrays of numbers, point, cube, vector, halfvec, geometry, "
	"geography or bit strings. A view can convert other types.";

const char gj_not_a_point_detail[] =
	"Arrays must be one-dimensional, and cubes and geometries must be points.";

/* The type under any domains, also under those of an array's elements. */
static Oid
stored_type(Oid type)
{
	Oid base = getBaseType(type);
	Oid element = get_element_type(base);

	return OidIsValid(element) ? get_array_type(getBaseType(element)) : base;
}

/*
 * A name proves nothing about a type's format. Membership of the extension does, for a base type:
 * whoever installs a trusted extension can add types to it, but only of the other kinds.
 */
static const GjColumnType *
extension_type(Oid type)
{
	const char *extension = gj_extension_of(TypeRelationId, type);
	const GjColumnType *found = NULL;
	HeapTuple tuple;

	if (extension == NULL || get_typtype(type) != TYPTYPE_BASE)
		return NULL;
	tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	for (size_t i = 0; i < lengthof(column_types); i++)
		if (column_types[i].extension != NULL &&
			strcmp(column_types[i].extension, extension) == 0 &&
			strcmp(column_types[i].name, NameStr(((Form_pg_type) GETSTRUCT(tuple))->typname)) == 0)
			found = &column_types[i];
	ReleaseSysCache(tuple);
	return found;
}

static const GjColumnType *
find_type(Oid type)
{
	Oid stored = stored_type(type);

	if (stored >= FirstNormalObjectId)
		return extension_type(stored);
	for (size_t i = 0; OidIsValid(stored) && i < lengthof(column_types); i++)
		if (column_types[i].oid == stored)
			return &column_types[i];
	return NULL;
}

/* The types that were found lately. As in extension_of.c, one that was not is not remembered. */
static struct
{
	Oid oid;
	const GjColumnType *type;
} known[16];

static void
forget_types(Datum unused, int cache, uint32 hash)
{
	memset(known, 0, sizeof(known));
}

const GjColumnType *
gj_column_type(Oid type)
{
	static bool is_listening = false;
	size_t slot = type % lengthof(known);
	const GjColumnType *found;

	if (known[slot].oid == type)
		return known[slot].type;
	if (!is_listening)
		CacheRegisterSyscacheCallback(TYPEOID, forget_types, 0);
	is_listening = true;
	if ((found = find_type(type)) != NULL)
	{
		known[slot].oid = type;
		known[slot].type = found;
	}
	return found;
}

const GjColumnType *
gj_column_type_under(GjMetric metric, Oid type)
{
	const GjColumnType *found = gj_column_type(type);

	for (size_t i = 0; found != NULL && i < lengthof(integers_as_bits); i++)
		if (found->oid == integers_as_bits[i].oid && gj_metric_is(metric, GJ_TAKES_INTEGERS))
			return &integers_as_bits[i];
	return found;
}

GjElement
gj_column_element(const GjColumnType *type)
{
	if (type->encoding <= GJ_ENCODING_BIT)
		return (GjElement) type->encoding;
	return type->encoding == GJ_ENCODING_INT16 ? GJ_ELEMENT_F32 : GJ_ELEMENT_F64;
}
