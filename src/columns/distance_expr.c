/*
 * distance_expr.c
 *		The error bound of each operator's arithmetic, and the values for which it holds.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "columns/distance_expr.h"
#include "columns/postgis.h"
#include "columns/shape.h"
#include "common/distance.h"
#include "support/compat.h"

/* Between these lengths no square overflows a float32, and underflow is lost in the rounding. */
#define FLOAT32_LONGEST 1e18
#define FLOAT32_SHORTEST 1e-12

/* PostGIS takes a distance above the largest float32 for none at all. */
#define FLOAT64_LONGEST 1e30

/* earthdistance keeps its values within a millionth of the surface. */
#define SURFACE_TOLERANCE 2e-6

/* A relative tolerance must stay under 1/2. This much allows a flattening of about 0.22. */
#define WIDEST_SPREAD 0.35

void
gj_position_reader_init(GjPositionReader *position_reader, const GjDistanceExpr *distance_expr)
{
	*position_reader = (GjPositionReader){.distance_expr = distance_expr};
	gj_position_init(
		&position_reader->position, distance_expr->metric,
		gj_column_element(gj_column_type_under(distance_expr->metric, distance_expr->type)), 1,
		&distance_expr->type);
}

static GjRowClass
class_of_flaw(GjArithmetic arithmetic, GjFlaw flaw)
{
	if (flaw == GJ_FLAW_NONE)
		return GJ_ROW_USABLE;
	if (flaw == GJ_FLAW_NULL || (arithmetic == GJ_ARITHMETIC_OURS && !gj_flaw_is_invalid(flaw)))
		return GJ_ROW_NULL;
	if (flaw == GJ_FLAW_ZERO_VECTOR || (flaw == GJ_FLAW_EMPTY && arithmetic >= GJ_ARITHMETIC_PLANE))
		return GJ_ROW_DEGENERATE;
	return GJ_ROW_UNSUPPORTED;
}

static GjRowClass
open_shape(GjPositionReader *position_reader, GjValueFormat *format)
{
	const GjValue *value = &position_reader->position.values[0];
	GjShapeDefect defect = gj_shape_check(value, &position_reader->length);

	*format = value->format;
	position_reader->is_boxed = defect == GJ_SHAPE_CURVED &&
								gj_shape_box(value, position_reader->box, &position_reader->length);
	return (defect == GJ_SHAPE_SOUND || position_reader->is_boxed) &&
				   position_reader->length <= GJ_LARGEST_BRACKETED_CORNER
			   ? GJ_ROW_USABLE
			   : GJ_ROW_UNSUPPORTED;
}

GjRowClass
gj_position_reader_open(GjPositionReader *position_reader, NullableDatum value,
						GjValueFormat *format)
{
	const GjDistanceExpr *distance_expr = position_reader->distance_expr;
	GjValueFormat *found = &position_reader->position.values[0].format;
	bool is_formula = distance_expr->arithmetic == GJ_ARITHMETIC_FORMULA;
	int column;
	GjFlaw flaw = gj_position_open(&position_reader->position, &value, &column);

	position_reader->is_shape = flaw == GJ_FLAW_NOT_A_POINT && position_reader->takes_shapes;
	if (position_reader->is_shape)
		return open_shape(position_reader, format);
	if (flaw != GJ_FLAW_NONE)
		return distance_expr->formula.skips_nulls ? GJ_ROW_UNSUPPORTED
												  : class_of_flaw(distance_expr->arithmetic, flaw);
	if (is_formula && !gj_formula_takes(&distance_expr->formula, &position_reader->position))
		return GJ_ROW_UNSUPPORTED;
	if (distance_expr->arithmetic == GJ_ARITHMETIC_PLANE ||
		(is_formula && distance_expr->dims == 2))
		found->dims = 2;
	*format = *found;
	if (gj_metric_is(distance_expr->metric, GJ_ON_SPHEROID) && !gj_srid_is_on_wgs84(found->srid))
		return GJ_ROW_UNSUPPORTED;
	return gj_dims_are_legal(distance_expr->metric, found->dims) &&
				   (distance_expr->dims == 0 || found->dims == distance_expr->dims)
			   ? GJ_ROW_USABLE
			   : GJ_ROW_UNSUPPORTED;
}

/*
 * By what share a distance on a measured globe's spheroid can differ from that on its sphere. The
 * same latitudes and longitudes stretch every path by a radius of curvature over the sphere's
 * radius, and those radii lie between b^2 / a and a^2 / b. The hundredth covers the geodesic's
 * series, whose error grows with the flattening. The last term covers what a and b may be off by.
 */
static double
spheroid_spread(GjGlobe globe)
{
	double a = globe.equator_radius / globe.mean_radius;
	double b = 3 - 2 * a;

	if (!(a > 0 && b > 0))
		return INFINITY;
	return 1.01 * Max(fabs(1 - b * b / a), fabs(a * a / b - 1)) +
		   32 * GJ_GLOBE_PRECISION / globe.mean_radius;
}

GjGlobe
gj_position_reader_globe(GjPositionReader *position_reader, GjValueFormat format)
{
	const GjDistanceExpr *distance_expr = position_reader->distance_expr;
	GjGlobe globe;

	if (distance_expr->arithmetic < GJ_ARITHMETIC_SPHERE)
		return (GjGlobe){GJ_GLOBE_USUAL};
	if (format.srid > 0 && format.srid == position_reader->globe_srid)
		return position_reader->globe;

	globe = gj_measure_globe(distance_expr->type, format.srid);
	if (globe.kind == GJ_GLOBE_MEASURED && distance_expr->arithmetic == GJ_ARITHMETIC_SPHEROID &&
		spheroid_spread(globe) > WIDEST_SPREAD)
		globe.kind = GJ_GLOBE_UNKNOWN;
	position_reader->globe_srid = format.srid;
	position_reader->globe = globe;
	return globe;
}

/* The engine measures all geography on the Earth's sphere. This many of its metres make one. */
static double
engine_units(GjGlobe globe)
{
	return globe.kind == GJ_GLOBE_MEASURED ? GJ_EARTH_RADIUS / globe.mean_radius : 1;
}

/* The length of a vector of floats or halves. A constant element specializes each loop. */
static double
length_of(GjElement element, int32 dims, const char *position)
{
	GjLength length = element == GJ_ELEMENT_F32 ? gj_length(GJ_ELEMENT_F32, dims, position)
												: gj_length(GJ_ELEMENT_F16, dims, position);

	return sqrt(length.squared) / length.scale;
}

/* The length of a vector of doubles. It may overflow, and is only compared with a limit. */
static inline double
rough_length(int32 dims, const double *position)
{
	double squared = 0;

	for (int32 i = 0; i < dims; i++)
		squared += position[i] * position[i];
	return sqrt(squared);
}

static bool
is_trusted_length(const GjDistanceExpr *distance_expr, double length)
{
	if (distance_expr->arithmetic == GJ_ARITHMETIC_FLOAT32)
		return length <= FLOAT32_LONGEST &&
			   (!gj_metric_is(distance_expr->metric, GJ_BY_DIRECTION) ||
				length >= FLOAT32_SHORTEST);
	return length <= (distance_expr->sphere_radius > 0
						  ? distance_expr->sphere_radius * (1 + SURFACE_TOLERANCE)
						  : FLOAT64_LONGEST);
}

/* Whether a point that is not finite is at distance NaN from all: an infinity would beat a NaN. */
static bool
is_nan_point(const double *point)
{
	return !(fabs(point[0]) > FLOAT64_LONGEST) && !(fabs(point[1]) > FLOAT64_LONGEST);
}

GjRowClass
gj_position_reader_write(GjPositionReader *position_reader, char *target)
{
	const GjDistanceExpr *distance_expr = position_reader->distance_expr;
	int32 dims = position_reader->position.values[0].format.dims;
	GjFlaw flaw;
	double length;

	if (distance_expr->arithmetic == GJ_ARITHMETIC_FORMULA)
		return gj_formula_write(&distance_expr->formula, &position_reader->position,
								(double *) target, &position_reader->length)
				   ? GJ_ROW_USABLE
				   : GJ_ROW_UNSUPPORTED;
	if (distance_expr->arithmetic >= GJ_ARITHMETIC_SPHERE &&
		distance_expr->globe.kind != GJ_GLOBE_MEASURED &&
		!gj_is_usual_spheroid(position_reader->position.values[0].format.srid))
		return GJ_ROW_UNSUPPORTED;
	if (position_reader->is_shape)
		return GJ_ROW_USABLE;
	position_reader->length = 0;
	flaw = gj_position_write(&position_reader->position, dims, target);
	if (flaw == GJ_FLAW_NOT_FINITE && distance_expr->arithmetic == GJ_ARITHMETIC_FLOAT64 &&
		position_reader->position.types[0]->oid == POINTOID &&
		is_nan_point((const double *) target))
		return GJ_ROW_DEGENERATE;
	if (flaw != GJ_FLAW_NONE || distance_expr->arithmetic < GJ_ARITHMETIC_FLOAT32 ||
		distance_expr->arithmetic >= GJ_ARITHMETIC_SPHERE)
		return class_of_flaw(distance_expr->arithmetic, flaw);
	length = position_reader->position.element == GJ_ELEMENT_F64
				 ? rough_length(dims, (const double *) target)
				 : length_of(position_reader->position.element, dims, target);
	position_reader->length = position_reader->takes_shapes ? 0 : length;
	return is_trusted_length(distance_expr, length) ? GJ_ROW_USABLE : GJ_ROW_UNSUPPORTED;
}

/* PostGIS's tolerances do not depend on a point's length, which only has to be trusted. */
void
gj_position_reader_learn(GjPositionReader *position_reader, Datum value)
{
	const GjDistanceExpr *distance_expr = position_reader->distance_expr;
	const GjValue *opened = &position_reader->position.values[0];
	const char *stored = DatumGetPointer(value);
	double limit = FLOAT64_LONGEST / 2;

	if (distance_expr->arithmetic < GJ_ARITHMETIC_PLANE || position_reader->is_shape ||
		opened->data != stored + GJ_POINT_HEAD_BYTES || !VARATT_IS_SHORT(stored) ||
		VARSIZE_SHORT(stored) != GJ_POINT_HEAD_BYTES + 2 * sizeof(double))
		return;
	Assert(opened->format.dims == 2 && position_reader->position.element == GJ_ELEMENT_F64);
	Assert(distance_expr->sphere_radius == 0 && !gj_tolerance_varies(distance_expr));
	position_reader->pattern = (GjPointPattern){
		opened->format, {limit, gj_metric_on_globe(distance_expr->metric) ? 90 : limit}};
	memcpy(position_reader->pattern.head, stored, GJ_POINT_HEAD_BYTES);
}

/*
 * pgvector sums n terms in float32, in an order that depends on its build. In any order, with or
 * without fused operations, a term passes through at most n + 3 roundings, so the sum is off by at
 * most g = (n + 4) * 2^-24 * 1.002 of the sum of the terms' sizes. For L1 and L2 that sum is the
 * result, and for a dot product it is at most the product of the lengths. A cosine is off by g for
 * its dot product and by g / 2 for each length. Underflow loses less than FLT_MIN in each of 2n
 * operations, which L2 takes the root of.
 */
static GjTolerance
float32_tolerance(GjMetric metric, int32 dims, double lengths)
{
	double g = (dims + 4) * 0x1p-24 * 1.01;
	double lost = 2.0 * dims * FLT_MIN;

	if (gj_metric_is(metric, GJ_BY_DIRECTION))
		return (GjTolerance){0, 2 * g};
	if (gj_space_norm(metric) == GJ_NORM_DOT)
		return (GjTolerance){0, g * lengths + lost};
	return (GjTolerance){g, gj_space_norm(metric) == GJ_NORM_L2 ? sqrt(lost) : lost};
}

/*
 * PostGIS rounds its angles as on the Earth, which is far under a millimetre in the engine's units,
 * and its result to 1e-8 of the globe's own metres.
 */
static GjTolerance
globe_tolerance(GjGlobe globe, GjArithmetic arithmetic)
{
	return (GjTolerance){1e-8 + GJ_GLOBE_PRECISION / globe.mean_radius +
							 (arithmetic == GJ_ARITHMETIC_SPHEROID ? spheroid_spread(globe) : 0),
						 1e-3 + GJ_GLOBE_PRECISION * engine_units(globe)};
}

static GjTolerance
operator_tolerance(const GjDistanceExpr *distance_expr, int32 dims, double lengths)
{
	if (distance_expr->globe.kind == GJ_GLOBE_MEASURED)
		return globe_tolerance(distance_expr->globe, distance_expr->arithmetic);
	switch (distance_expr->arithmetic)
	{
		case GJ_ARITHMETIC_EXACT:
		case GJ_ARITHMETIC_OURS:
			return (GjTolerance){0, 0};
		case GJ_ARITHMETIC_FLOAT32:
			return float32_tolerance(distance_expr->metric, dims, lengths);
		case GJ_ARITHMETIC_FORMULA:
			return gj_formula_tolerance(&distance_expr->formula, dims, lengths);
		case GJ_ARITHMETIC_SPHERE:
			/* PostGIS's radius is 3 cm short of ours, and it rounds to far under a millimetre. */
			return (GjTolerance){1e-8, 1e-3};
		case GJ_ARITHMETIC_SPHEROID:
			/* The spheroid's radii of curvature are 0.99441 to 1.00449 of our sphere's. */
			return (GjTolerance){0.0057, 1e-3};
		default:
			/* As in float32_tolerance(), but in float64, and the engine rounds just as much. */
			return (GjTolerance){(dims + 4) * 0x1p-51, 1e-150};
	}
}

bool
gj_tolerance_varies(const GjDistanceExpr *distance_expr)
{
	return distance_expr->formula.slack > 0 ||
		   (gj_space_norm(distance_expr->metric) == GJ_NORM_DOT &&
			distance_expr->arithmetic == GJ_ARITHMETIC_FLOAT32);
}

GjTolerance
gj_distance_expr_tolerance(const GjDistanceExpr *distance_expr, int32 dims, double lengths)
{
	GjTolerance tolerance = operator_tolerance(distance_expr, dims, lengths);
	double converse;

	if (distance_expr->rounded)
	{
		tolerance.relative += GJ_FEW_ROUNDINGS + distance_expr->blur;
		tolerance.absolute += distance_expr->noise * engine_units(distance_expr->globe) + 1e-150;
	}

	/* Chords a little longer than the diameter all give the same arc. */
	if (distance_expr->sphere_radius > 0)
		tolerance.relative += 2 * SURFACE_TOLERANCE;

	/* From |q - d| <= r |d| + a it follows that |q - d| <= (r |q| + a) / (1 - r). */
	converse = 1 / (1 - tolerance.relative);
	return (GjTolerance){tolerance.relative * converse, tolerance.absolute * converse};
}

double
gj_number_value(Oid type, Datum number)
{
	switch (type)
	{
		case FLOAT8OID:
			return DatumGetFloat8(number);
		case FLOAT4OID:
			return DatumGetFloat4(number);
		case INT2OID:
			return DatumGetInt16(number);
		case INT4OID:
			return DatumGetInt32(number);
		case INT8OID:
			return (double) DatumGetInt64(number);
		default:
			return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, number));
	}
}

double
gj_distance_expr_invert(const GjDistanceExpr *distance_expr, double value)
{
	double distance = (value - distance_expr->offset) / distance_expr->factor *
					  engine_units(distance_expr->globe);
	double diameter = 2 * distance_expr->sphere_radius;

	if (distance_expr->arithmetic == GJ_ARITHMETIC_FORMULA)
		return gj_formula_invert(&distance_expr->formula, distance);
	return diameter > 0 && distance > 0 ? diameter * sin(Min(distance / diameter, GJ_PI / 2))
										: distance;
}
