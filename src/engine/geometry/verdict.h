/*
 * verdict.h
 *		Applying a job's GjShapeTest to a pair: what to measure, and what the answer means.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_VERDICT_H
#define GPUJOIN_ENGINE_GEOMETRY_VERDICT_H

#include "common/distance.h"
#include "engine/geometry/question.h"
#include "engine/join/condition.h"

/* A probe row, and what is wanted of its matches. Distances are in the units of the metric. */
typedef struct GjShapeProbe
{
	GjRun *run;
	const GjJoin *join;
	const GjBoxSpace *space;
	const GjShape *shape;
	double eps;
	double enough; /* any distance up to this serves as well as the least */
} GjShapeProbe;

GJ_SHARED double
enough_for(const GjJoin *join, const char *record)
{
	if (join->kind == GJ_JOB_COUNTS || join->kind == GJ_JOB_LINKS)
		return join->eps;
	if (join->counted)
		return join->sure_offset != 0 ? *(const double *) (record + join->sure_offset)
									  : gj_record_eps(join, record);

	/* With one eps for all rows, a client's sure radius is within a few hundredths of it. */
	return join->shape_test == GJ_SHAPES_WITHIN && join->kind == GJ_JOB_PAIRS &&
				   join->radius_offset == 0
			   ? 0.95 * join->eps
			   : 0;
}

GJ_SHARED GjShapeProbe
gj_shape_probe(GjRun *run, const GjJoin *join, const GjBoxSpace *space, const char *record,
			   const GjShape *shape)
{
	return (GjShapeProbe){
		run, join, space, shape, gj_record_eps(join, record), enough_for(join, record)};
}

/* A distance as the trees measure it: on the globe, as a chord of the unit sphere. */
GJ_SHARED double
to_length(const GjShapeProbe *probe, double distance)
{
	double angle;

	if (probe->space->axes == 2)
		return distance;
	angle = distance / gj_radian(probe->join->format.metric);
	return angle < GJ_PI ? 2 * sin(angle / 2) * (1 + 0x1p-48) : INFINITY;
}

GJ_SHARED double
to_distance(const GjShapeProbe *probe, double length)
{
	if (probe->space->axes == 2)
		return length;
	return 2 * asin(fmin(length / 2, 1.0)) * gj_radian(probe->join->format.metric);
}

GJ_SHARED double
widened(double distance, double slack)
{
	return distance * (1 + GJ_SHAPE_RELATIVE_SLACK) + slack;
}

/* The gj_gap_limit() for the matches of a probe row among shapes of up to some size. */
GJ_SHARED float
gj_probe_gap_limit(const GjShapeProbe *probe, double largest_size)
{
	double slack = gj_shape_slack(
		probe->join->format.metric, probe->shape->size,
		largest_size < GJ_LARGEST_BRACKETED_CORNER ? largest_size : GJ_LARGEST_BRACKETED_CORNER);

	return gj_gap_limit(to_length(probe, widened(probe->eps, 2 * slack)));
}

/* Whether a box surely reaches out of another. Each was rounded outward by under 2^-22. */
GJ_SHARED bool
sticks_out(const GjBox *inner, const GjBox *outer, double slack)
{
	for (int axis = 0; axis < 2; axis++)
		if (inner->low[axis] + fabsf(inner->low[axis]) * 0x1p-21 + slack < outer->low[axis] ||
			inner->high[axis] - fabsf(inner->high[axis]) * 0x1p-21 - slack > outer->high[axis])
			return true;
	return false;
}

/* Whether a predicate is false, as far as the kinds and the boxes of its shapes tell. */
GJ_SHARED bool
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
GJ_SHARED bool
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

/* Sets what to measure of a pair that is not of two points. False if it cannot match. */
GJ_INLINE bool
gj_pair_question(const GjShapeProbe *probe, const GjShape *build, GjPairQuestion *question)
{
	GjShapeTest test = probe->join->shape_test;
	double slack = gj_shape_slack(probe->join->format.metric, probe->shape->size, build->size);
	bool is_exact = test == GJ_SHAPES_DISTANCE;
	double enough = is_exact ? probe->enough : probe->enough * (1 - 0x1p-30) - 2 * slack;

	question->run = probe->run;
	question->space = probe->space;
	question->reach = to_length(probe, is_exact ? probe->eps : widened(probe->eps, slack));
	question->enough = enough > 0 ? to_length(probe, enough) : 0;
	question->slack = to_length(probe, slack);
	question->must_answer = is_exact;
	question->is_predicate = test >= GJ_SHAPES_INTERSECT;
	if (!question->is_predicate)
		return true;
	question->enough = test == GJ_SHAPES_INTERSECT ? -1 : question->reach;
	return !is_ruled_out(probe, build, slack);
}

/* Whether a measured pair matches. If so, sets its distance as common/shapes.h says. */
GJ_INLINE bool
gj_pair_verdict(const GjShapeProbe *probe, const GjShape *build, const GjPairQuestion *question,
				GjPairAnswer answer, double *distance)
{
	GjShapeTest test = probe->join->shape_test;
	double slack = gj_shape_slack(probe->join->format.metric, probe->shape->size, build->size);

	if (isinf(answer.distance) && !isinf(question->reach))
		return false;
	if (question->is_predicate)
		return decide_predicate(probe, build, answer, distance);
	*distance = to_distance(probe, answer.distance);
	if (test == GJ_SHAPES_WITHIN)
		*distance = answer.is_certain ? widened(*distance, slack) : INFINITY;
	else if (test == GJ_SHAPES_NEAREST && !answer.is_certain)
		*distance = -*distance;
	return true;
}

/* The distance of two records that are both points. */
GJ_APART double
gj_distance_of_points(const GjJoin *join, const char *probe, const char *build)
{
	GjFormat format = join->format;

	format.dims = 2;
	return gj_distance_as(false, GJ_ELEMENT_F64, format, gj_record_position(join->grouped, probe),
						  gj_record_position(join->grouped, build));
}

#endif
