/*
 * sphere.c
 *		The inverse functions and clamps that turn h into an angle, and what they do to its error.
 *
 * h is the squared sine of half the angle between two places. waves.c finds it in a sum.
 */
#include "postgres.h"

#include <math.h>

#include "spellings/formula/formula.h"
#include "spellings/formula/waves.h"

/* The most by which an inverse function's argument may differ from the one that it should have. */
#define ARGUMENT_MISMATCH 1e-12

/*
 * The angle is twice the arcsine of the root. Up to a right angle that has a slope under 3. Beyond
 * it, an error e in the root moves the angle by under 6 * root(e), also by way of atan2, which is
 * under 4 * root(e) of the angle.
 */
GjTolerance
gj_haversine_error(double root_error)
{
	return (GjTolerance){4 * sqrt(root_error), 3 * root_error * GJ_EARTH_RADIUS};
}

/* An error e in h moves the angle most near 0 and a half turn, and there by under 3 * root(e). */
static GjTolerance
error_of(const GjSphereFit *fit)
{
	if (fit->root_error > 0)
		return gj_haversine_error(fit->root_error);
	return (GjTolerance){0, (3 * sqrt(fit->error) + fit->shift) * GJ_EARTH_RADIUS};
}

/*
 * Takes off each least() and greatest() that only keeps a sum between low and 1. Where its true
 * value lies there, that can only lessen its error. Sets *is_capped if it cannot exceed 1.
 */
static List *
strip_clamps(List *sum, double low, bool *is_capped)
{
	double coefficient;
	const GjFactor *clamp = gj_sole_factor(sum, &coefficient);

	if (clamp == NULL || coefficient != 1 || list_length(clamp->sums) != 2 ||
		(clamp->kind != GJ_FACTOR_LEAST && clamp->kind != GJ_FACTOR_GREATEST))
		return sum;
	for (int i = 0; i < 2; i++)
	{
		List *limit = list_nth(clamp->sums, i);
		const GjProduct *term = linitial(limit);

		if (list_length(limit) == 1 && term->factors == NIL &&
			(clamp->kind == GJ_FACTOR_LEAST ? term->coefficient >= 1 : term->coefficient <= low))
		{
			*is_capped |= term->coefficient == 1;
			return strip_clamps(list_nth(clamp->sums, !i), low, is_capped);
		}
	}
	return sum;
}

/* Fits a sum that must be offset + factor * h, and adds any difference from that to the errors. */
static bool
fit_exactly(const GjNormalForm *form, List *sum, double offset, double factor, GjSphereFit *fit)
{
	double mismatch;

	if (!gj_fit_sphere(form, sum, fit))
		return false;
	mismatch = fabs(fit->offset - offset) + fabs(fit->factor - factor);
	fit->error += mismatch;
	fit->root_error += fit->root_error > 0 ? mismatch : 0;
	return mismatch <= ARGUMENT_MISMATCH;
}

/* Fits a sum that must be the root of h, or of 1 - h. */
static bool
fit_root(const GjNormalForm *form, List *sum, bool of_complement, GjSphereFit *fit)
{
	bool is_capped = false;
	double coefficient;
	const GjFactor *root = gj_sole_factor(strip_clamps(sum, 0, &is_capped), &coefficient);

	return root != NULL && root->kind == GJ_FACTOR_ROOT && coefficient == 1 &&
		   fit_exactly(form, strip_clamps(linitial(root->sums), 0, &is_capped), of_complement,
					   of_complement ? -1 : 1, fit);
}

/* Fits both arguments of atan2. The second's error e moves the angle by under 2 * root(e) of it. */
static bool
fit_tangent(const GjNormalForm *form, const GjFactor *arc, GjSphereFit *fit, double *relative)
{
	GjSphereFit other;

	if (!fit_root(form, linitial(arc->sums), false, fit) ||
		!fit_root(form, lsecond(arc->sums), true, &other))
		return false;
	*relative = 2 * sqrt(other.error + other.shift);
	return equal(fit->axes[GJ_INNER], other.axes[GJ_INNER]) &&
		   equal(fit->axes[GJ_OUTER], other.axes[GJ_OUTER]) && fit->scales[0] == other.scales[0] &&
		   fit->scales[1] == other.scales[1];
}

/* Fits the argument of an inverse function, which gives the angle or half of it. */
static bool
match_arc(const GjNormalForm *form, const GjFactor *arc, GjSphereFit *fit,
		  GjDistanceExpr *distance_expr)
{
	bool is_capped = false;

	distance_expr->factor = 0.5 / GJ_EARTH_RADIUS;
	switch (arc->kind)
	{
		case GJ_FACTOR_ARCSINE:
			return fit_root(form, linitial(arc->sums), false, fit);
		case GJ_FACTOR_ARCTANGENT:
			return fit_tangent(form, arc, fit, &distance_expr->formula.error.relative);
		case GJ_FACTOR_ARCCOSINE:
			if (!fit_exactly(form, strip_clamps(linitial(arc->sums), -1, &is_capped), 1, -2, fit))
				return false;

			/* For two rows at one place, the cosine often comes out just over 1. */
			distance_expr->formula.may_fail = !is_capped;
			distance_expr->factor = 1 / GJ_EARTH_RADIUS;
			return true;
		default:
			return false;
	}
}

bool
gj_match_sphere(const GjNormalForm *form, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;
	GjFormula *formula = gj_begin_formula(GJ_METRIC_HAVERSINE, match);
	GjSplitSum whole = gj_split_sum(form, form->sum);
	double coefficient;
	const GjFactor *arc = gj_sole_factor(whole.terms, &coefficient);
	GjSphereFit fit;

	if (arc != NULL)
	{
		if (!match_arc(form, arc, &fit, distance_expr))
			return false;
		distance_expr->offset = whole.constant;
		distance_expr->factor *= coefficient;
		formula->error.absolute += whole.noise / fabs(distance_expr->factor);
	}
	else
	{
		if (!gj_fit_sphere(form, form->sum, &fit))
			return false;
		distance_expr->offset = fit.offset;
		distance_expr->factor = fit.factor;
		formula->curve = GJ_CURVE_HAVERSINE;
	}
	formula->error.relative += error_of(&fit).relative;
	formula->error.absolute += error_of(&fit).absolute;
	return gj_set_axes(fit.axes, fit.scales, match);
}
