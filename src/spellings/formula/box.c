/*
 * box.c
 *		Several conditions that each limit one difference, as one threshold under L-infinity.
 */
#include "postgres.h"

#include <math.h>

#include "spellings/formula/formula.h"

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
