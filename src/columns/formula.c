/*
 * formula.c
 *		Reading a formula's positions, and turning its values into the engine's distances.
 */
#include "postgres.h"

#include <math.h>

#include "columns/formula.h"
#include "columns/postgis.h"

bool
gj_formula_takes(const GjFormula *formula, const GjPosition *position)
{
	const GjValue *value = &position->values[0];

	return !value->is_member && !(formula->reads_m && value->has_m) &&
		   (!formula->needs_wgs84 || gj_srid_is_on_wgs84(value->format.srid));
}

bool
gj_formula_write(const GjFormula *formula, const GjPosition *position, double *target,
				 double *length)
{
	int32 dims = position->values[0].format.dims;
	double squared = 0;

	/* Only the scaled coordinates can be judged. NaN fails each comparison below. */
	Assert(position->element == GJ_ELEMENT_F64 && formula->scale_count <= dims);
	(void) gj_position_write(position, dims, (char *) target);
	for (int32 i = 0; i < formula->scale_count; i++)
		target[i] *= formula->scales[i];
	if (gj_metric_on_globe(position->metric))
		return fabs(target[0]) <= formula->longest && fabs(target[1]) <= 90;

	for (int32 i = 0; i < dims; i++)
		squared += target[i] * target[i];
	if (!(squared <= formula->longest * formula->longest))
		return false;
	if (formula->slack > 0)
		*length = sqrt(squared);
	return true;
}

/*
 * The shorter of two positions is no longer than the root of lengths, and the other is longer by at
 * most their Euclidean distance, which is at most dims times that under any of our norms. The
 * engine's own sum rounds each of its terms, as in operator_tolerance().
 */
GjTolerance
gj_formula_tolerance(const GjFormula *formula, int32 dims, double lengths)
{
	return (GjTolerance){formula->error.relative + formula->slack * dims + (dims + 4) * 0x1p-51,
						 formula->error.absolute + formula->slack * sqrt(lengths)};
}

/* Rounding can take a curve below zero, so each is continued there as an odd function. */
double
gj_formula_invert(const GjFormula *formula, double value)
{
	switch (formula->curve)
	{
		case GJ_CURVE_STRAIGHT:
			break;
		case GJ_CURVE_SQUARE:
			return copysign(sqrt(fabs(value)), value);
		case GJ_CURVE_HAVERSINE:
			return copysign(2 * GJ_EARTH_RADIUS * asin(fabs(value) > 1 ? 1 : sqrt(fabs(value))),
							value);
		case GJ_CURVE_RADIUS:
			return value <= formula->longest ? value : NAN;
		case GJ_CURVE_HALF_WIDTH:
			return value >= 0 && value <= formula->longest ? value : NAN;
	}
	return value;
}

bool
gj_formulas_scale_alike(const GjFormula *one, const GjFormula *other)
{
	for (int32 i = 0; i < one->scale_count; i++)
		if (one->scales[i] != other->scales[i])
			return false;
	return one->scale_count == other->scale_count;
}

void
gj_formula_cover(GjFormula *formula, const GjFormula *other)
{
	formula->error.relative = Max(formula->error.relative, other->error.relative);
	formula->error.absolute = Max(formula->error.absolute, other->error.absolute);
	formula->slack = Max(formula->slack, other->slack);
	formula->longest = Min(formula->longest, other->longest);
	formula->seconds += other->seconds;
	formula->skips_nulls |= other->skips_nulls;
	formula->merges |= other->merges;
	formula->may_fail |= other->may_fail;
	formula->reads_m |= other->reads_m;
	formula->needs_wgs84 |= other->needs_wgs84;
}
