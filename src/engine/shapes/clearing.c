/*
 * clearing.c
 *		Making the disc around a point, unless the last few served no other point.
 */
#include "engine/shapes/clearing.h"

#define LONGEST_PAUSE 63

GjPairAnswer
gj_clear_around(GjClearing *clearing, const GjPairQuestion *question, const GjShape *point,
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
