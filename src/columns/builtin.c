/*
 * builtin.c
 *		Coordinates in PostgreSQL's own types: numbers, arrays, points and bit strings.
 */
#include "postgres.h"

#include "port/pg_bswap.h"
#include "utils/array.h"
#include "utils/geo_decls.h"
#include "utils/varbit.h"

#include "columns/column_type.h"
#include "support/compat.h"

GjFlaw
gj_open_number(const GjColumnType *type, Datum datum, GjValue *value)
{
	value->format = (GjValueFormat){1, GJ_NO_SRID};
	value->data = (const char *) &value->scalar;
	switch (type->encoding)
	{
		case GJ_ENCODING_NUMERIC:
			value->data = (const char *) PG_DETOAST_DATUM(datum);
			break;
		case GJ_ENCODING_INT16:
			*(int16 *) &value->scalar = DatumGetInt16(datum);
			break;
		case GJ_ENCODING_INT32:
		case GJ_ENCODING_F32:
			*(int32 *) &value->scalar = DatumGetInt32(datum);
			break;
		default:
			value->scalar = DatumGetInt64(datum);
	}
	return GJ_FLAW_NONE;
}

GjFlaw
gj_open_array(const GjColumnType *type, Datum datum, GjValue *value)
{
	ArrayType *array = DatumGetArrayTypeP(datum);

	if (ARR_NDIM(array) > 1)
		return GJ_FLAW_NOT_A_POINT;
	if (ARR_NDIM(array) == 0 || ARR_DIMS(array)[0] == 0)
		return GJ_FLAW_EMPTY;
	if (ARR_HASNULL(array) && array_contains_nulls(array))
		return GJ_FLAW_NULL;
	value->format = (GjValueFormat){ARR_DIMS(array)[0], GJ_NO_SRID};
	value->data = ARR_DATA_PTR(array);
	return GJ_FLAW_NONE;
}

GjFlaw
gj_open_point(const GjColumnType *type, Datum datum, GjValue *value)
{
	value->format = (GjValueFormat){2, GJ_NO_SRID};
	value->data = (const char *) DatumGetPointP(datum);
	return GJ_FLAW_NONE;
}

GjFlaw
gj_open_bits(const GjColumnType *type, Datum datum, GjValue *value)
{
	VarBit *bits = DatumGetVarBitP(datum);

	value->format = (GjValueFormat){VARBITLEN(bits), GJ_NO_SRID};
	value->data = (const char *) VARBITS(bits);
	return value->format.dims == 0 ? GJ_FLAW_EMPTY : GJ_FLAW_NONE;
}

/* Opens an integer as a string of bits, the top bit first as in a cast to bit(32) or bit(64). */
GjFlaw
gj_open_integer_bits(const GjColumnType *type, Datum datum, GjValue *value)
{
	uint64 bits = type->dims == 32 ? (uint64) DatumGetUInt32(datum) << 32 : DatumGetUInt64(datum);

	value->format = (GjValueFormat){type->dims, GJ_NO_SRID};
	value->scalar = (int64) pg_hton64(bits);
	value->data = (const char *) &value->scalar;
	return GJ_FLAW_NONE;
}
