/*
 * shapes.h
 *		The matcher for joins with lines or polygons, as the rest of the engine sees it.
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
 * may run at once, and join may differ from the build's in probe, its corners, k and threads.
 */
extern void gj_shapes_probe(GjRun *run, const GjShapeIndex *index, const GjJoin *join);

#endif
