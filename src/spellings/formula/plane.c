/*
 * plane.c
 *		Sums of squared differences, their roots, and the sum or the greatest of their sizes.
 *
 * The operands of each difference become coordinates just as the query computes them. All terms
 * have one sign, so the result is off by at most the normal form's relative rounding.
 */
#include "postgres.h"

#include <math.h>

#include "spellings/formula/formula.h"

/* The difference of which a term is this power, or NULL. An odd power must be of its size. */
static const GjFactor *
axis_of(const GjProduct *term, int power)
{
	const GjFactor *first;
	const GjFactor *last;

	if (list_length(term->factors) != power)
		return NULL;
	first = linitial(term->factors);
	last = llast(term->factors);
	return (first->kind == GJ_FACTOR_GAP || (first->kind == GJ_FACTOR_DIFFERENCE && power == 2)) &&
				   first->kind == last->kind &&
				   equal(first->operands[GJ_INNER], last->operands[GJ_INNER]) &&
				   equal(first->operands[GJ_OUTER], last->operands[GJ_OUTER])
			   ? first
			   : NULL;
}

/* Takes each term as an axis. The first has scale 1, and its coefficient becomes the factor. */
static bool
match_axes(List *terms, GjMetric metric, GjMatchPlan *match)
{
	double *scales = palloc(list_length(terms) * sizeof(double));
	List *axes[GJ_SIDE_COUNT] = {NIL, NIL};
	ListCell *cell;

	gj_begin_formula(metric, match);
	foreach (cell, terms)
	{
		const GjProduct *term = lfirst(cell);
		const GjFactor *axis = axis_of(term, metric == GJ_METRIC_L2 ? 2 : 1);
		double weight = term->coefficient / ((const GjProduct *) linitial(terms))->coefficient;

		if (axis == NULL || !(weight > 0))
			return false;
		match->options.distance_expr.factor = ((const GjProduct *) linitial(terms))->coefficient;
		scales[foreach_current_index(cell)] = metric == GJ_METRIC_L2 ? sqrt(weight) : weight;
		for (int side = 0; side < GJ_SIDE_COUNT; side++)
			axes[side] = lappend(axes[side], axis->operands[side]);
	}
	return terms != NIL && gj_set_axes(axes, scales, match);
}

/* An error e in a square moves its root by at most the root of 2e, even across zero. */
static bool
match_squares(GjSplitSum squares, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;

	if (!match_axes(squares.terms, GJ_METRIC_L2, match))
		return false;
	distance_expr->formula.error.absolute += sqrt(2 * squares.noise / fabs(distance_expr->factor));
	return true;
}

static bool
match_root(const GjNormalForm *form, const GjFactor *root, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;
	GjSplitSum squares = gj_split_sum(form, linitial(root->sums));

	if (squares.constant != 0 || !match_squares(squares, match) || distance_expr->factor < 0)
		return false;
	distance_expr->factor = sqrt(distance_expr->factor);
	return true;
}

/* Appends the arguments of greatest(), and those of any within it, each of which is one term. */
static bool
list_greatest(const GjFactor *greatest, List **terms)
{
	ListCell *cell;

	foreach (cell, greatest->sums)
	{
		double coefficient;
		const GjFactor *factor = gj_sole_factor(lfirst(cell), &coefficient);

		if (factor == NULL || coefficient < 0)
			return false;
		if (factor->kind != GJ_FACTOR_GREATEST)
			*terms = list_concat(*terms, lfirst(cell));
		else if (coefficient != 1 || !list_greatest(factor, terms))
			return false;
	}
	return true;
}

bool
gj_match_plane(const GjNormalForm *form, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;
	GjSplitSum whole = gj_split_sum(form, form->sum);
	double coefficient = 1;
	const GjFactor *sole = gj_sole_factor(whole.terms, &coefficient);
	List *gaps = NIL;

	if (sole != NULL && sole->kind == GJ_FACTOR_ROOT)
	{
		if (!match_root(form, sole, match))
			return false;
		distance_expr->factor *= coefficient;
	}
	else if (sole != NULL && sole->kind == GJ_FACTOR_GREATEST)
	{
		if (!list_greatest(sole, &gaps) || !match_axes(gaps, GJ_METRIC_LINF, match))
			return false;
		distance_expr->factor *= coefficient;
	}
	else if (match_squares(whole, match))
		distance_expr->formula.curve = GJ_CURVE_SQUARE;
	else if (!match_axes(whole.terms, GJ_METRIC_L1, match))
		return false;

	distance_expr->offset = whole.constant;
	if (distance_expr->formula.curve == GJ_CURVE_STRAIGHT)
		distance_expr->formula.error.absolute += whole.noise / fabs(distance_expr->factor);
	return true;
}
