/*
 * clearing.c
 *		Measuring a pair on the CPU, unless a disc has its answer.
 */
#include "engine/shapes/clearing.h"

#include "engine/geometry/measure.h"

/* A smaller polygon is located as quickly as its clearing would be found. */
#define LEAST_CLEARED_CORNERS 12

#define LONGEST_PAUSE 63

/* Measures a point, and makes the disc around it unless the last few served no other point. */
static __attribute__((noinline)) GjPairAnswer
clear_around(GjClearing *clearing, const GjPairQuestion *question, const GjShape *point,
			 const GjShape *shape)
{
	GjPairAnswer answer = gj_measure_pair(question, point, shape);

	/* Near an edge, or among tangled rings, the answer is not that of the points around. */
	if (!answer.overlaps && !isinf(answer.distance))
		return answer;
	if (clearing->has_served)
		clearing->pause = 0;
	if (clearing->waited++ < clearing->pause)
		return answer;
	*clearing = (GjClearing){
		shape,
		{point->parts->corners[0], point->parts->corners[1]},
		gj_measure_clearance(question, point, shape) * (1 - 0x1p-30) - 2 * question->slack,
		answer,
		.pause = 2 * clearing->pause + 1 < LONGEST_PAUSE ? 2 * clearing->pause + 1 : LONGEST_PAUSE,
	};
	return answer;
}

static inline GjPairAnswer
measure_in_clearing(GjClearings *clearings, const GjPairQuestion *question, const GjShape *point,
					const GjShape *shape)
{
	GjClearing *clearing = &clearings->of[(uintptr_t) shape / sizeof(GjShape) % GJ_CLEARINGS];
	double room = clearing->radius - (clearing->answer.overlaps ? 0 : question->reach);

	if (clearing->shape != shape || !(room > 0) ||
		gj_squared_between(2, point->parts->corners, clearing->centre) >= room * room)
		return clear_around(clearing, question, point, shape);
	clearing->has_served = true;
	return clearing->answer;
}

bool
gj_shapes_match(GjClearings *clearings, const GjShapeProbe *probe, const GjShape *build,
				double *distance)
{
	const GjShape *point = build->size == 0 ? build : probe->shape;
	const GjShape *other = build->size == 0 ? probe->shape : build;
	bool has_discs = point->size == 0 && other->has_area && !other->is_opaque &&
					 other->corner_count >= LEAST_CLEARED_CORNERS && probe->space->axes == 2;
	GjPairQuestion question;

	return gj_pair_question(probe, build, &question) &&
		   gj_pair_verdict(probe, build, &question,
						   has_discs ? measure_in_clearing(clearings, &question, point, other)
									 : gj_measure_pair(&question, probe->shape, build),
						   distance);
}
