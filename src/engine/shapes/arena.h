/*
 * arena.h
 *		Memory in which the CPU makes some shapes. Each kind of item has a stretch of its own.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_ARENA_H
#define GPUJOIN_ENGINE_SHAPES_ARENA_H

#include "engine/geometry/cells.h"

typedef struct GjShapeArena
{
	GjShapeRoom left;
	GjShape *shapes;
	GjPart *parts;
	double *coordinates;
	GjLanes *lanes;
} GjShapeArena;

/* Allocates an arena in the run's memory. False if the run has stopped. */
extern bool gj_arena_open(GjRun *run, GjShapeRoom room, int axes, GjShapeArena *arena);

/* NULL if the cells are malformed, or have outgrown what gj_shape_measure() found. */
extern GjShape *gj_shape_make(const GjJoin *join, const GjBoxSpace *space, const GjShapeRef *ref,
							  GjShapeArena *arena);

#endif
