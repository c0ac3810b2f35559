/*
 * clearing.h
 *		Discs that no edge of a polygon enters, so that all points in one get the same answer.
 *
 * Points come to a polygon in the order of the curve, so most lie in the disc of an earlier one.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_CLEARING_H
#define GPUJOIN_ENGINE_SHAPES_CLEARING_H

#include "engine/geometry/verdict.h"

#define GJ_CLEARINGS 64

typedef struct GjClearing
{
	const GjShape *shape;
	double centre[2];
	double radius; /* 0 if there is no disc */
	GjPairAnswer answer;
	bool has_served;
	int32_t
		pause; /* the points that go by before the next disc is made, after one that served none */
	int32_t waited;
} GjClearing;

/* One thread's latest disc for each of a few shapes, which must outlast it. Starts as zeros. */
typedef struct GjClearings
{
	GjClearing of[GJ_CLEARINGS];
} GjClearings;

/* Whether a pair, not both points, matches. If so, sets its distance as common/shapes.h says. */
extern bool gj_shapes_match(GjClearings *clearings, const GjShapeProbe *probe, const GjShape *build,
							double *distance);

#endif
