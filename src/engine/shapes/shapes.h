/*
 * shapes.h
 *		The CPU's matcher for joins with lines or polygons, as the rest of the engine sees it.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_SHAPES_H
#define GPUJOIN_ENGINE_SHAPES_SHAPES_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

typedef struct GjShapeIndex GjShapeIndex;

/* Indexes the join's build side, in the run's memory. Returns NULL if the run has stopped. */
extern GjShapeIndex *gj_shapes_build(GjRun *run, const GjJoin *join);

/*
 * Publishes all the matches of a probe side, unless its run is stopped first. Any number of probes
 * may run at once, and join may differ from the build's in probe, picks, corners, k and threads.
 */
extern void gj_shapes_probe(GjRun *run, const GjShapeIndex *index, const GjJoin *join);

/* A probe row and a build row by their numbers, and their distance, or NaN if they do not match. */
typedef struct GjMeasuredPair
{
	uint32_t probe;
	uint32_t build;
	double distance;
} GjMeasuredPair;

/* Sets the distances of some pairs, none of two points. It needs no index. False if the run stops.
 */
extern bool gj_shapes_measure(GjRun *run, const GjJoin *join, GjMeasuredPair *pairs, int64_t count);

#endif
