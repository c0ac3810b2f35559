/*
 * position.c
 *		Concatenating, widening and checking coordinates.
 */
#include "postgres.h"

#include <float.h>

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "columns/position.h"
#include "common/float64.h"
#include "support/compat.h"

void
gj_position_init(GjPosition *position, GjMetric metric, GjElement element, int count,
				 const Oid *types)
{
	*position = (GjPosition){.metric = metric, .element = element, .count = count};
	position->types = palloc(count * sizeof(GjColumnType *));
	position->values = palloc0(count * sizeof(GjValue));
	for (int i = 0; i < count; i++)
	{
		position->types[i] = gj_column_type_under(metric, types[i]);
		if (position->types[i] == NULL)
			elog(ERROR, "type %u holds no coordinates", types[i]);
	}
}

GjFlaw
gj_position_open(GjPosition *position, const NullableDatum *datums, int *column)
{
	for (int i = 0; i < position->count; i++)
	{
		const GjColumnType *type = position->types[i];
		GjValue *value = &position->values[i];
		GjFlaw flaw = datums[i].isnull ? GJ_FLAW_NULL : type->open(type, datums[i].value, value);

		if (flaw != GJ_FLAW_NONE)
		{
			*column = i;
			return flaw;
		}

		/* As in PostGIS, a geometry's Z is ignored on the plane and on the globe. */
		if (value->format.srid != GJ_NO_SRID && gj_metric_is(position->metric, GJ_TWO_DIMS))
			value->format.dims = 2;
	}
	return GJ_FLAW_NONE;
}

/* Reads a coordinate from memory of any alignment, and steps over it. */
#define TAKE(type, source)                                                                         \
	({                                                                                             \
		type taken;                                                                                \
		memcpy(&taken, *(source), sizeof(taken));                                                  \
		*(source) += sizeof(taken);                                                                \
		taken;                                                                                     \
	})

static pg_attribute_always_inline double
take_coordinate(GjEncoding encoding, const char **source)
{
	const char *start = *source;

	switch (encoding)
	{
		case GJ_ENCODING_F32:
			return TAKE(float, source);
		case GJ_ENCODING_F16:
			/* pgvector stores no half that is not finite. */
			return gj_half_value(TAKE(uint16, source));
		case GJ_ENCODING_INT16:
			return TAKE(int16, source);
		case GJ_ENCODING_INT32:
			return TAKE(int32, source);
		case GJ_ENCODING_INT64:
			return (double) TAKE(int64, source);
		case GJ_ENCODING_NUMERIC:
			*source += INTALIGN(VARSIZE_ANY(start));
			return DatumGetFloat8(
				DirectFunctionCall1(numeric_float8_no_overflow, PointerGetDatum(start)));
		default:
			return TAKE(double, source);
	}
}

/* Copies bits to target, which is zero from bit "first" on. Each byte's top bit comes first. */
static void
append_bits(const GjValue *value, int first, uint8 *target)
{
	const uint8 *source = (const uint8 *) value->data;
	int shift = first % 8;

	target += first / 8;
	for (int i = 0; i * 8 < value->format.dims; i++)
	{
		/* PostgreSQL pads with zeros, so no bit lands past the end. */
		uint8 spill = (uint8) (source[i] << (8 - shift));

		target[i] |= source[i] >> shift;
		if (spill != 0)
			target[i + 1] = spill;
	}
}

static void
append_value(const GjValue *value, GjEncoding encoding, GjElement element, int first, char *target)
{
	const char *source = value->data;
	int dims = value->format.dims;
	size_t width = sizeof(double) >> element;

	if (element == GJ_ELEMENT_BIT)
		append_bits(value, first, (uint8 *) target);
	else if ((int) encoding == (int) element && (dims > 2 || element == GJ_ELEMENT_F16))
		memcpy(target + first * width, source, dims * width);
	else if (encoding == GJ_ENCODING_F64 && element == GJ_ELEMENT_F64 && dims == 2)
		/* In one store, or a load of both would have to wait for the cache. */
		memcpy(target + first * width, source, 2 * sizeof(double));
	else if (element == GJ_ELEMENT_F64)
		for (int i = first; i < first + dims; i++)
			((double *) target)[i] = take_coordinate(encoding, &source);
	else
		for (int i = first; i < first + dims; i++)
			((float *) target)[i] = (float) take_coordinate(encoding, &source);
}

/*
 * Finds any flaw in a written position, 64 bits at a time. Adding one to an exponent carries into
 * the sign bit only if the exponent is all ones, which is how NaN and infinity are stored.
 */
static GjFlaw
check_coordinates(const GjPosition *position, const uint64 *words, size_t count)
{
	static const struct
	{
		uint64 signs;
		uint64 exponent_ones;
	} formats[] = {
		[GJ_ELEMENT_F64] = {UINT64CONST(0x8000000000000000), UINT64CONST(0x0010000000000000)},
		[GJ_ELEMENT_F32] = {UINT64CONST(0x8000000080000000), UINT64CONST(0x0080000000800000)},
		[GJ_ELEMENT_F16] = {UINT64CONST(0x8000800080008000), UINT64CONST(0x0400040004000400)},
	};
	uint64 signs = formats[position->element].signs;
	uint64 exponent_ones = formats[position->element].exponent_ones;
	uint64 carries = 0;
	uint64 magnitudes = 0;

	for (size_t i = 0; i < count; i++)
	{
		carries |= (words[i] & ~signs) + exponent_ones;
		magnitudes |= words[i] & ~signs;
	}
	if (carries & signs)
		return GJ_FLAW_NOT_FINITE;
	if (magnitudes == 0 && gj_metric_is(position->metric, GJ_BY_DIRECTION))
		return GJ_FLAW_ZERO_VECTOR;
	if (gj_metric_on_globe(position->metric) &&
		fabs(gj_coordinate(position->element, words, 1)) > 90)
		return GJ_FLAW_LATITUDE;
	return GJ_FLAW_NONE;
}

GjFlaw
gj_position_write(const GjPosition *position, int32 dims, char *target)
{
	size_t words = gj_position_bytes(position->element, dims) / sizeof(uint64);
	bool bits = position->element == GJ_ELEMENT_BIT;
	int first = 0;

	Assert(dims > 0 && dims <= GJ_MAX_DIMS);
	if (bits)
		memset(target, 0, words * sizeof(uint64));
	((uint64 *) target)[words - 1] = 0;
	for (int i = 0; i < position->count; i++)
	{
		append_value(&position->values[i], position->types[i]->encoding, position->element, first,
					 target);
		first += position->values[i].format.dims;
	}
	Assert(first == dims);
	return bits ? GJ_FLAW_NONE : check_coordinates(position, (const uint64 *) target, words);
}

/* Above this, float64 cannot hold every integer. */
#define LARGEST_DENSE_INTEGER 0x1p53

static bool
is_exact(GjEncoding encoding, const char *source, double rounded)
{
	Datum digits;

	if (encoding == GJ_ENCODING_INT64)
		return rounded < 0x1p63 && (int64) rounded == TAKE(int64, &source);
	digits = DirectFunctionCall3(numeric_in, CStringGetDatum(psprintf("%.0f", rounded)),
								 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	return DatumGetBool(DirectFunctionCall2(numeric_eq, digits, PointerGetDatum(source)));
}

double
gj_rounding_step(const GjPosition *position, int column, const double *written)
{
	GjEncoding encoding = position->types[column]->encoding;
	const char *source = position->values[column].data;
	double step = 0;

	Assert(gj_column_may_round(position->types[column]));
	for (int i = 0; i < position->values[column].format.dims; i++)
	{
		double size = fabs(written[i]);

		if (size >= LARGEST_DENSE_INTEGER && !is_exact(encoding, source, written[i]))
			step = Max(step, ldexp(DBL_EPSILON, ilogb(size)));
		source += encoding == GJ_ENCODING_INT64 ? sizeof(int64) : INTALIGN(VARSIZE_ANY(source));
	}
	return step;
}

bool
gj_dims_are_legal(GjMetric metric, int64 dims)
{
	return gj_metric_is(metric, GJ_TWO_DIMS) ? dims == 2 : dims <= GJ_MAX_DIMS;
}

void
gj_check_dims(GjMetric metric, int64 dims, const char *detail)
{
	if (gj_dims_are_legal(metric, dims))
		return;
	if (gj_metric_is(metric, GJ_TWO_DIMS))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("metric %s needs two dimensions", gj_metrics[metric].name),
				errdetail_internal("%s", detail),
				gj_metric_on_globe(metric)
					? errhint("Give a longitude and then a latitude, in degrees.")
					: errhint("Give only X and Y, or use metric l2."));
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a position cannot have more than %d dimensions", GJ_MAX_DIMS),
			errdetail_internal("%s", detail));
}

bool
gj_find_metric(const char *name, GjMetric *metric)
{
	for (*metric = 0; *metric < GJ_METRIC_COUNT; (*metric)++)
		if (pg_strcasecmp(name, gj_metrics[*metric].name) == 0 ||
			(gj_metrics[*metric].alias != NULL &&
			 pg_strcasecmp(name, gj_metrics[*metric].alias) == 0))
			return true;
	return false;
}

GjMetric
gj_metric_by_name(const char *name)
{
	StringInfoData known;
	GjMetric found;

	if (gj_find_metric(name, &found))
		return found;

	initStringInfo(&known);
	for (int metric = 0; metric < GJ_METRIC_COUNT; metric++)
		appendStringInfo(&known, "%s%s", metric == 0 ? "" : ", ", gj_metrics[metric].name);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown metric \"%s\"", name),
			errhint("The metrics are %s.", known.data));
}

void
gj_check_metric_type(GjMetric metric, const GjColumnType *type, const char *subject)
{
	if ((type->encoding == GJ_ENCODING_BIT) != gj_metric_on_bits(metric))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("metric %s cannot measure %s", gj_metrics[metric].name, subject),
			errhint(
				"Bit strings take metric hamming or jaccard. The only other types that take hamming are integer and bigint."));
}
