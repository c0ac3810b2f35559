/*
 * verdict.h
 *		Applying a job's GjShapeTest to one pair.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_VERDICT_H
#define GPUJOIN_ENGINE_SHAPES_VERDICT_H

#include "engine/shapes/clearing.h"

/* A probe row, and what is wanted of its matches. Distances are in the units of the metric. */
typedef struct GjShapeProbe
{
	GjRun *run;
	const GjJoin *join;
	const GjBoxSpace *space;
	GjClearings *clearings;
	const GjShape *shape;
	double eps;
	double enough; /* any distance up to this serves as well as the least */
} GjShapeProbe;

/* The gj_gap_limit() for the matches of a probe row among shapes of up to some size. */
extern float gj_probe_gap_limit(const GjShapeProbe *probe, double largest_size);

/* Whether a pair, not both points, matches. If so, sets its distance as common/shapes.h says. */
extern bool gj_shapes_match(const GjShapeProbe *probe, const GjShape *build, double *distance);

#endif
