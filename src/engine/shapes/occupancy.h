/*
 * occupancy.h
 *		A bitmap of the cells of the plane from which some build row is within eps.
 *
 * Where the build is sparse, it rules most probe points out for less than it costs to sort them.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_OCCUPANCY_H
#define GPUJOIN_ENGINE_SHAPES_OCCUPANCY_H

#include "engine/geometry/boxes.h"

typedef struct GjOccupancy GjOccupancy;

/*
 * Marks the cells within reach of some boxes, in the run's memory. Returns NULL if that would rule
 * too little out, or if the run has stopped.
 */
extern GjOccupancy *gj_occupancy_make(GjRun *run, const GjBox *boxes, int64_t count, double reach);

/* Whether the box of a point may be within reach of one of them. */
extern bool gj_occupancy_has(const GjOccupancy *occupancy, const GjBox *point);

#endif
