/*
 * column_type.c
 *		The table of types that can hold coordinates.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "columns/column_type.h"

static const GjColumnType column_types[] = {
	{FLOAT8OID, NULL, NULL, gj_open_number, GJ_ENCODING_F64, 1, GJ_METRIC_L2},
	{FLOAT4OID, NULL, NULL, gj_open_number, GJ_ENCODING_F32, 1, GJ_METRIC_L2},
	{INT2OID, NULL, NULL, gj_open_number, GJ_ENCODING_INT16, 1, GJ_METRIC_L2},
	{INT4OID, NULL, NULL, gj_open_number, GJ_ENCODING_INT32, 1, GJ_METRIC_L2},
	{INT8OID, NULL, NULL, gj_open_number, GJ_ENCODING_INT64, 1, GJ_METRIC_L2},
	{NUMERICOID, NULL, NULL, gj_open_number, GJ_ENCODING_NUMERIC, 1, GJ_METRIC_L2},
	{FLOAT8ARRAYOID, NULL, NULL, gj_open_array, GJ_ENCODING_F64, 0, GJ_METRIC_L2},
	{FLOAT4ARRAYOID, NULL, NULL, gj_open_array, GJ_ENCODING_F32, 0, GJ_METRIC_L2},
	{INT2ARRAYOID, NULL, NULL, gj_open_array, GJ_ENCODING_INT16, 0, GJ_METRIC_L2},
	{INT4ARRAYOID, NULL, NULL, gj_open_array, GJ_ENCODING_INT32, 0, GJ_METRIC_L2},
	{INT8ARRAYOID, NULL, NULL, gj_open_array, GJ_ENCODING_INT64, 0, GJ_METRIC_L2},
	{NUMERICARRAYOID, NULL, NULL, gj_open_array, GJ_ENCODING_NUMERIC, 0, GJ_METRIC_L2},
	{POINTOID, NULL, NULL, gj_open_point, GJ_ENCODING_F64, 2, GJ_METRIC_L2},
	{BITOID, NULL, NULL, gj_open_bits, GJ_ENCODING_BIT, 0, GJ_METRIC_HAMMING},
	{VARBITOID, NULL, NULL, gj_open_bits, GJ_ENCODING_BIT, 0, GJ_METRIC_HAMMING},
	{InvalidOid, "cube", "cube", gj_open_cube, GJ_ENCODING_F64, 0, GJ_METRIC_L2},
	{InvalidOid, "vector", "vector", gj_open_pgvector, GJ_ENCODING_F32, 0, GJ_METRIC_L2},
	{InvalidOid, "vector", "halfvec", gj_open_pgvector, GJ_ENCODING_F16, 0, GJ_METRIC_L2},
	{InvalidOid, "postgis", "geometry", gj_open_postgis, GJ_ENCODING_F64, 0, GJ_METRIC_L2},
	{InvalidOid, "postgis", "geography", gj_open_postgis, GJ_ENCODING_F64, 0, GJ_METRIC_HAVERSINE},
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

/* A name proves nothing about a type's format. Membership of the extension does. */
static const GjColumnType *
extension_type(Oid type)
{
	Oid extension_oid = getExtensionOfObject(TypeRelationId, type);
	const char *extension = OidIsValid(extension_oid) ? get_extension_name(extension_oid) : NULL;
	const GjColumnType *found = NULL;
	HeapTuple tuple;

	if (extension == NULL)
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

const GjColumnType *
gj_column_type(Oid type)
{
	Oid stored = stored_type(type);

	if (stored >= FirstNormalObjectId)
		return extension_type(stored);
	for (size_t i = 0; OidIsValid(stored) && i < lengthof(column_types); i++)
		if (column_types[i].oid == stored)
			return &column_types[i];
	return NULL;
}

GjElement
gj_column_element(const GjColumnType *type)
{
	if (type->encoding <= GJ_ENCODING_BIT)
		return (GjElement) type->encoding;
	return type->encoding == GJ_ENCODING_INT16 ? GJ_ELEMENT_F32 : GJ_ELEMENT_F64;
}
