/*
 * question.h
 *		What is asked about a pair of shapes, and what measuring them answers.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_QUESTION_H
#define GPUJOIN_ENGINE_GEOMETRY_QUESTION_H

#include "engine/geometry/shape.h"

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

/* It means nothing if the run has stopped, or the thread's effort is spent. */
typedef struct GjPairAnswer
{
	double distance; /* infinite if beyond the reach */
	bool is_certain; /* else it is a lower bound, unless the question must be answered */
	bool overlaps;   /* they meet whatever has been rounded, and a point is well inside */
} GjPairAnswer;

#endif
