/*
 * box.c
 *		Several conditions that each limit one difference, as one threshold under L-infinity.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"

#include "spellings/formula/formula.h"

/* Roughly what the first range of a box takes to reject a pair. */
#define RANGE_SECONDS 20e-9

/* The size of the difference at which a part's constant bound is reached, or NaN. */
static double
half_width(const GjMatchPlan *part)
{
	double width =
		gj_distance_expr_invert(&part->options.distance_expr, gj_constant_number(part->bound));

	return width > 1e-20 && width < 1e20 ? width : NAN;
}

/* What stretches a part's axis to the width of the first part's, or NaN if that is not known. */
static double
stretch(const GjMatchPlan *first, const GjMatchPlan *part)
{
	const GjDistanceExpr *a = &first->options.distance_expr;
	const GjDistanceExpr *b = &part->options.distance_expr;

	if (a->formula.curve == b->formula.curve && a->offset == b->offset &&
		equal(first->bound, part->bound))
		return a->formula.curve == GJ_CURVE_SQUARE ? sqrt(b->factor / a->factor)
												   : b->factor / a->factor;
	return half_width(first) / half_width(part);
}

/* All parts pass if the largest stretched difference surely does, and one fails if that does. */
bool
gj_recognize_box(const GjJoinSides *sides, List *clauses, GjMatchPlan *match)
{
	double *scales = palloc(list_length(clauses) * sizeof(double));
	List *axes[GJ_SIDE_COUNT] = {NIL, NIL};
	GjMatchPlan empty = *match;
	ListCell *cell;

	foreach (cell, clauses)
	{
		GjMatchPlan part = empty;
		GjFormula *formula = &part.options.distance_expr.formula;
		int axis = foreach_current_index(cell);

		if (!gj_recognize_threshold(sides, lfirst(cell), &part) || !gj_has_one_axis(&part))
			return false;
		if (axis == 0)
			*match = part;
		scales[axis] = stretch(match, &part);
		if (!(scales[axis] > 0))
			return false;
		formula->error.absolute *= scales[axis];
		if (axis > 0)
			gj_formula_cover(&match->options.distance_expr.formula, formula);
		for (int side = 0; side < GJ_SIDE_COUNT; side++)
			axes[side] =
				list_concat(axes[side], castNode(ArrayExpr, part.positions[side])->elements);
	}
	match->options.distance_expr.metric = GJ_METRIC_LINF;
	return gj_set_axes(axes, scales, match);
}

/* One axis of a box that is written as ranges. */
typedef struct Range
{
	double width; /* the mean of the two leads */
	double doubt; /* how far from that width the query's conditions may draw the line */
	double slack; /* and further, as a share of a value's size */
} Range;

static Range
range_of(const GjBandPlan *band)
{
	const double *leads = band->real_leads;

	if (band->axis == GJ_AXIS_REAL)
		return (Range){(leads[0] + leads[1]) / 2,
					   fabs(leads[0] - leads[1]) / 2 + band->rounding * band->magnitude,
					   band->rounding};

	/* No whole difference lies within half a unit of the middle between two. */
	return (Range){(double) (band->leads[0] + band->leads[1] + 1) / 2,
				   fabs((double) (band->leads[0] - band->leads[1])) / 2, 0x1p-48};
}

/* A single range is left to PostgreSQL, whose B-trees serve it well. */
List *
gj_recognize_ranges(const GjJoinSides *sides, List *clauses, GjCanFail can_fail, GjMatchPlan *match)
{
	List *axes[GJ_SIDE_COUNT] = {NIL, NIL};
	double scales[GJ_SCALED_AXES];
	GjMatchPlan box = *match;
	GjFormula *formula = gj_begin_formula(GJ_METRIC_LINF, &box);
	List *rest = clauses;
	List *others = NIL;
	double width = 0;
	double slack = 0;
	GjFoundBand band;

	for (int count = 0; count < GJ_SCALED_AXES && gj_find_band(sides, rest, can_fail, &band);)
	{
		Range range = range_of(&band.plan);

		rest = list_difference_ptr(rest, band.clauses);
		if ((band.plan.axis != GJ_AXIS_REAL && band.plan.axis != GJ_AXIS_INTEGER) ||
			!(range.width > 1e-20 && range.width < 1e20))
		{
			others = list_concat(others, band.clauses);
			continue;
		}
		width = count == 0 ? range.width : width;
		scales[count] = width / range.width;
		formula->error.absolute = Max(formula->error.absolute, range.doubt * scales[count]);
		count++;
		slack = Max(slack, range.slack);
		for (int side = 0; side < GJ_SIDE_COUNT; side++)
			axes[side] = lappend(axes[side], band.operands[side]);
	}
	if (list_length(axes[GJ_INNER]) < 2 || !gj_set_axes(axes, scales, &box))
		return NIL;
	formula->slack += slack;
	formula->seconds = RANGE_SECONDS;
	box.bound = (Expr *) makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(width),
								   false, true);
	box.options.bound_kind = GJ_BOUND_FIXED;
	*match = box;
	return list_difference_ptr(clauses, list_concat(others, rest));
}
