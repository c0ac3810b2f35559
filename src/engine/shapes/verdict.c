/*
 * verdict.c
 *		From a pair's measurement to a match, with the slack that its test allows.
 */
#include "engine/shapes/verdict.h"

/* A distance as the trees measure it: on the globe, as a chord of the unit sphere. */
static inline double
to_length(const GjShapeProbe *probe, double distance)
{
	double angle;

	if (probe->space->axes == 2)
		return distance;
	angle = distance / gj_radian(probe->join->format.metric);
	return angle < GJ_PI ? 2 * sin(angle / 2) * (1 + 0x1p-48) : INFINITY;
}

static inline double
to_distance(const GjShapeProbe *probe, double length)
{
	if (probe->space->axes == 2)
		return length;
	return 2 * asin(fmin(length / 2, 1)) * gj_radian(probe->join->format.metric);
}

static inline double
widened(double distance, double slack)
{
	return distance * (1 + GJ_SHAPE_RELATIVE_SLACK) + slack;
}

float
gj_probe_gap_limit(const GjShapeProbe *probe, double largest_size)
{
	double slack = gj_shape_slack(
		probe->join->format.metric, probe->shape->size,
		largest_size < GJ_LARGEST_BRACKETED_CORNER ? largest_size : GJ_LARGEST_BRACKETED_CORNER);

	return gj_gap_limit(to_length(probe, widened(probe->eps, 2 * slack)));
}

/* Whether a box surely reaches out of another. Each was rounded outward by under 2^-22. */
static bool
sticks_out(const GjBox *inner, const GjBox *outer, double slack)
{
	for (int axis = 0; axis < 2; axis++)
		if (inner->low[axis] + fabsf(inner->low[axis]) * 0x1p-21 + slack < outer->low[axis] ||
			inner->high[axis] - fabsf(inner->high[axis]) * 0x1p-21 - slack > outer->high[axis])
			return true;
	return false;
}

/* Whether a predicate is false, as far as the kinds and the boxes of its shapes tell. */
static bool
is_ruled_out(const GjShapeProbe *probe, const GjShape *build, double slack)
{
	GjShapeTest test = probe->join->shape_test;
	const GjShape *holder = test == GJ_SHAPES_BUILD_HOLDS ? build : probe->shape;
	const GjShape *guest = test == GJ_SHAPES_BUILD_HOLDS ? probe->shape : build;

	if (test == GJ_SHAPES_CROSS)
		return build->size == 0 || probe->shape->size == 0;
	return (test == GJ_SHAPES_BUILD_HOLDS || test == GJ_SHAPES_PROBE_HOLDS) && guest->size > 0 &&
		   !guest->is_opaque && !guest->has_holes && probe->space->axes == 2 &&
		   sticks_out(&guest->box, &holder->box, slack);
}

/* Shapes that overlap intersect. A point that overlaps a polygon is inside it, and no more. */
static bool
decide_predicate(const GjShapeProbe *probe, const GjShape *build, GjPairAnswer answer,
				 double *distance)
{
	GjShapeTest test = probe->join->shape_test;
	bool has_point = build->size == 0 || probe->shape->size == 0;
	bool overlaps = answer.overlaps && (probe->space->axes == 2 || has_point) &&
					!build->is_collapsed && !probe->shape->is_collapsed;
	bool passes = test == GJ_SHAPES_INTERSECT ||
				  (test == GJ_SHAPES_BUILD_HOLDS && probe->shape->size == 0) ||
				  (test == GJ_SHAPES_PROBE_HOLDS && build->size == 0);

	*distance = overlaps && passes ? GJ_SHAPES_PROVEN : INFINITY;
	return !(overlaps && test == GJ_SHAPES_TOUCH && has_point);
}

static inline GjPairAnswer
measure(const GjShapeProbe *probe, const GjPairQuestion *question, const GjShape *build)
{
	const GjShape *point = build->size == 0 ? build : probe->shape;
	const GjShape *other = build->size == 0 ? probe->shape : build;

	return gj_clearings_apply(question, point, other)
			   ? gj_measure_in_clearing(probe->clearings, question, point, other)
			   : gj_measure_pair(question, probe->shape, build);
}

bool
gj_shapes_match(const GjShapeProbe *probe, const GjShape *build, double *distance)
{
	GjShapeTest test = probe->join->shape_test;
	double slack = gj_shape_slack(probe->join->format.metric, probe->shape->size, build->size);
	bool is_exact = test == GJ_SHAPES_DISTANCE;
	GjPairQuestion question = {
		.run = probe->run,
		.space = probe->space,
		.reach = to_length(probe, is_exact ? probe->eps : widened(probe->eps, slack)),
		.slack = to_length(probe, slack),
		.must_answer = is_exact,
		.is_predicate = test >= GJ_SHAPES_INTERSECT,
	};
	double enough = is_exact ? probe->enough : probe->enough * (1 - 0x1p-30) - 2 * slack;
	GjPairAnswer answer;

	if (question.is_predicate && is_ruled_out(probe, build, slack))
		return false;
	question.enough = enough > 0 ? to_length(probe, enough) : 0;
	if (question.is_predicate)
		question.enough = test == GJ_SHAPES_INTERSECT ? -1 : question.reach;
	answer = measure(probe, &question, build);
	if (isinf(answer.distance) && !isinf(question.reach))
		return false;
	if (question.is_predicate)
		return decide_predicate(probe, build, answer, distance);
	*distance = to_distance(probe, answer.distance);
	if (test == GJ_SHAPES_WITHIN)
		*distance = answer.is_certain ? widened(*distance, slack) : INFINITY;
	else if (test == GJ_SHAPES_NEAREST && !answer.is_certain)
		*distance = -*distance;
	return true;
}
