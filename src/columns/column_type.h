/*
 * column_type.h
 *		The types that can hold coordinates.
 *
 * A type is a row in the table of column_type.c and a function that says where a value's
 * coordinates lie. position.h copies them from there.
 */
#ifndef GPUJOIN_COLUMNS_COLUMN_TYPE_H
#define GPUJOIN_COLUMNS_COLUMN_TYPE_H

#include "common/metric.h"

#define GJ_NO_SRID (-1)

/* How a value stores its coordinates. The first four are the elements that the engine takes. */
typedef enum GjEncoding
{
	GJ_ENCODING_F64 = GJ_ELEMENT_F64,
	GJ_ENCODING_F32 = GJ_ELEMENT_F32,
	GJ_ENCODING_F16 = GJ_ELEMENT_F16,
	GJ_ENCODING_BIT = GJ_ELEMENT_BIT,
	GJ_ENCODING_INT16,
	GJ_ENCODING_INT32,
	GJ_ENCODING_INT64,
	GJ_ENCODING_NUMERIC /* as in an array: varlenas aligned to 4 bytes */
} GjEncoding;

/* What can be wrong with a row. The order matters to gj_flaw_is_invalid(). */
typedef enum GjFlaw
{
	GJ_FLAW_NONE,

	/* The row matches nothing. */
	GJ_FLAW_NULL,
	GJ_FLAW_EMPTY,
	GJ_FLAW_NOT_FINITE,
	GJ_FLAW_ZERO_VECTOR,
	GJ_FLAW_NULL_GROUP, /* its position is usable all the same */

	/* The row is invalid: an error, or skipped. */
	GJ_FLAW_NULL_ID,
	GJ_FLAW_NOT_A_POINT,
	GJ_FLAW_SHAPE,
	GJ_FLAW_FORMAT,
	GJ_FLAW_LATITUDE,
	GJ_FLAW_COUNT
} GjFlaw;

static inline bool
gj_flaw_is_invalid(GjFlaw flaw)
{
	return flaw >= GJ_FLAW_NULL_ID;
}

typedef struct GjValueFormat
{
	int32 dims;
	int32 srid; /* or GJ_NO_SRID, for a type that has none */
} GjValueFormat;

/* One column of one row, once it is opened. */
typedef struct GjValue
{
	const char *data; /* may be unaligned */
	GjValueFormat format;
	bool is_member; /* it is the one point of a MultiPoint or another collection */
	bool has_m;     /* it is a geometry with a measure, which is not among its coordinates */
	int64 scalar;   /* where data points for a type that is passed by value */

	/* Of a geometry that is not a point. data is then its type and count, for shape.h. */
	struct
	{
		const char *end;
		const char *box; /* or NULL; never that of a geography */
		int ordinates;   /* of each corner */
		bool has_z;
	} shape;
} GjValue;

typedef struct GjColumnType GjColumnType;

/* Fills in a value from a datum that is not NULL. May detoast it into the current context. */
typedef GjFlaw (*GjOpenValue)(const GjColumnType *type, Datum datum, GjValue *value);

struct GjColumnType
{
	const char *extension; /* that the type belongs to, and its name there */
	const char *name;
	Oid oid; /* instead, for a built-in type */
	GjEncoding encoding;
	GjOpenValue open;
	int32 dims;              /* 0 if each value has its own */
	GjMetric default_metric; /* of gpujoin_distance(), whose stored results must not change */
};

/* The entry for a type, or for a domain's base type. NULL if it holds no coordinates. */
extern const GjColumnType *gj_column_type(Oid type);

/* gj_column_type() as a metric reads it: under GJ_TAKES_INTEGERS an integer is a bit string. */
extern const GjColumnType *gj_column_type_under(GjMetric metric, Oid type);

/* The metric of a join function that is given none. On the globe it is that of ST_DWithin. */
static inline GjMetric
gj_default_join_metric(const GjColumnType *type)
{
	return gj_metric_on_globe(type->default_metric) ? GJ_METRIC_SPHEROID : type->default_metric;
}

/* The narrowest element that holds every value of the type. */
extern GjElement gj_column_element(const GjColumnType *type);

/* Whether the type has values that float64 cannot hold. */
static inline bool
gj_column_may_round(const GjColumnType *type)
{
	return type->encoding == GJ_ENCODING_INT64 || type->encoding == GJ_ENCODING_NUMERIC;
}

/* Sentences for errors. */
extern const char gj_supported_types_hint[];
extern const char gj_not_a_point_detail[];

/* The GjOpenValue of each kind of type. */
extern GjFlaw gj_open_number(const GjColumnType *type, Datum datum, GjValue *value);
extern GjFlaw gj_open_array(const GjColumnType *type, Datum datum, GjValue *value);
extern GjFlaw gj_open_point(const GjColumnType *type, Datum datum, GjValue *value);
extern GjFlaw gj_open_bits(const GjColumnType *type, Datum datum, GjValue *value);
extern GjFlaw gj_open_integer_bits(const GjColumnType *type, Datum datum, GjValue *value);
extern GjFlaw gj_open_cube(const GjColumnType *type, Datum datum, GjValue *value);
extern GjFlaw gj_open_pgvector(const GjColumnType *type, Datum datum, GjValue *value);
extern GjFlaw gj_open_postgis(const GjColumnType *type, Datum datum, GjValue *value);

#endif
