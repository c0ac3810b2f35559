/*
 * clearing.h
 *		Discs that no edge of a polygon enters, so that all points in one get the same answer.
 *
 * Points come to a polygon in the order of the curve, so most lie in the disc of an earlier one.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_CLEARING_H
#define GPUJOIN_ENGINE_SHAPES_CLEARING_H

#include "engine/shapes/measure.h"
#include "engine/shapes/segments.h"

#define GJ_CLEARINGS 64

/* A smaller polygon is located as quickly as its clearing would be found. */
#define GJ_LEAST_CLEARED_CORNERS 12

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

static inline bool
gj_clearings_apply(const GjPairQuestion *question, const GjShape *point, const GjShape *shape)
{
	return point->size == 0 && shape->has_area && !shape->is_opaque &&
		   shape->corner_count >= GJ_LEAST_CLEARED_CORNERS && question->space->axes == 2;
}

extern GjPairAnswer gj_clear_around(GjClearing *clearing, const GjPairQuestion *question,
									const GjShape *point, const GjShape *shape);

/* gj_measure_pair(), where gj_clearings_apply(). */
static inline GjPairAnswer
gj_measure_in_clearing(GjClearings *clearings, const GjPairQuestion *question, const GjShape *point,
					   const GjShape *shape)
{
	GjClearing *clearing = &clearings->of[(uintptr_t) shape / sizeof(GjShape) % GJ_CLEARINGS];
	double room = clearing->radius - (clearing->answer.overlaps ? 0 : question->reach);

	if (clearing->shape != shape || !(room > 0) ||
		gj_squared_between(2, point->parts->corners, clearing->centre) >= room * room)
		return gj_clear_around(clearing, question, point, shape);
	clearing->has_served = true;
	return clearing->answer;
}

#endif
