/*
 * measure.h
 *		The distance of two shapes, and whether the engine can vouch that PostGIS gives the same.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_MEASURE_H
#define GPUJOIN_ENGINE_SHAPES_MEASURE_H

#include "engine/runtime/run.h"
#include "engine/shapes/shape.h"

/* What is asked about a pair. On the sphere, lengths are those of chords of the unit sphere. */
typedef struct GjPairQuestion
{
	GjRun *run;
	const GjBoxSpace *space;
	double reach;  /* a greater distance is of no interest */
	double enough; /* the search may end at any distance up to this, and does at a crossing */
	double slack;
	bool must_answer;  /* give the likeliest distance for tangled rings, and not a lower bound */
	bool is_predicate; /* every edge counts, even one that ST_Distance would not look at */
} GjPairQuestion;

typedef struct GjPairAnswer
{
	double distance; /* infinite if beyond the reach */
	bool is_certain; /* else it is a lower bound, unless the question must be answered */
	bool overlaps;   /* they meet whatever has been rounded, and a point is well inside */
} GjPairAnswer;

/* The answer means nothing if the run has stopped. */
extern GjPairAnswer gj_measure_pair(const GjPairQuestion *question, const GjShape *a,
									const GjShape *b);

/* The same for shapes of which neither holds the other. hole has a first corner, or is NULL. */
extern GjPairAnswer gj_measure_edges(const GjPairQuestion *question, const GjShape *smaller,
									 const GjShape *larger, const GjPart *hole);

/* The distance of a point from the nearest edge of a shape, whether it is inside or not. */
extern double gj_measure_clearance(const GjPairQuestion *question, const GjShape *point,
								   const GjShape *shape);

#endif
