/*
 * formula.h
 *		What the executor must know of a distance whose error bound the planner has derived.
 *
 * Such a distance has GJ_ARITHMETIC_FORMULA. It is arithmetic that the query spells out, or a
 * function whose bound depends on its constant arguments. spellings/formula/ finds both.
 */
#ifndef GPUJOIN_COLUMNS_FORMULA_H
#define GPUJOIN_COLUMNS_FORMULA_H

#include "columns/position.h"

/* Only so many axes may have a scale of their own. */
#define GJ_SCALED_AXES 16

/* How far the query's distance may be from the engine's, in the engine's units. */
typedef struct GjTolerance
{
	double relative;
	double absolute;
} GjTolerance;

/* The function of the engine's distance that a formula computes, before its factor and offset. */
typedef enum GjCurve
{
	GJ_CURVE_STRAIGHT,
	GJ_CURVE_SQUARE,
	GJ_CURVE_HAVERSINE, /* the squared sine of half the angle on the globe */
	GJ_CURVE_RADIUS,    /* straight, but a radius over the longest position tells nothing */
	GJ_CURVE_HALF_WIDTH /* the same, and nor does a negative one */
} GjCurve;

typedef struct GjFormula
{
	GjCurve curve;
	GjTolerance error;
	double slack; /* a further error, as a share of the length of the longer position */
	double
		longest; /* the bound holds for no longer position; on the globe, for no such longitude */
	double seconds; /* of one evaluation */

	bool skips_nulls; /* least() or greatest() may give a distance for a NULL coordinate */
	bool merges;      /* positions that the query tells apart may get the same coordinates */
	bool may_fail;    /* it raises an error for some pairs of ordinary positions */
	bool reads_m;     /* a geometry's M counts, and the engine does not get it */
	bool needs_wgs84; /* the bound holds for no other SRID */

	int32 scale_count; /* the first so many coordinates are multiplied by these */
	double scales[GJ_SCALED_AXES];
} GjFormula;

/* Whether the bound holds for an open position, as far as its SRID and its kind tell. */
extern bool gj_formula_takes(const GjFormula *formula, const GjPosition *position);

/* Writes an open position, scaled, and sets *length. Returns whether the bound holds for it. */
extern bool gj_formula_write(const GjFormula *formula, const GjPosition *position, double *target,
							 double *length);

/* lengths is at least the product of the two positions' lengths. */
extern GjTolerance gj_formula_tolerance(const GjFormula *formula, int32 dims, double lengths);

/* The distance at which the curve takes a value, or NaN if any pair may pass or fail. */
extern double gj_formula_invert(const GjFormula *formula, double value);

/* Whether two formulas turn the same positions into the same coordinates. */
extern bool gj_formulas_scale_alike(const GjFormula *one, const GjFormula *other);

/* Widens a formula's bound, so that it holds for another of the same coordinates too. */
extern void gj_formula_cover(GjFormula *formula, const GjFormula *other);

#endif
