/*
 * flat.h
 *		A checked copy of some rows' shapes in flat arrays, from which a GPU builds their trees.
 *
 * A client can still write to its buffers, so no kernel may follow the cells themselves.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_FLAT_H
#define GPUJOIN_ENGINE_GEOMETRY_FLAT_H

#include "engine/geometry/cells.h"

/* The fields named first_* count the items of their kind that come before, in all the rows. */
typedef struct GjFlatRow
{
	double size;
	uint32_t first_part;
	uint32_t part_count; /* 0 for a point */
	uint32_t corner_count;
	uint32_t first_lane;
} GjFlatRow;

typedef struct GjFlatPart
{
	uint32_t row;
	GjPartKind kind;
	uint32_t polygon;
	uint32_t corner_count;
	uint32_t first_corner;
	uint32_t first_run;
	uint32_t first_lane;
} GjFlatPart;

typedef struct GjFlatShapes
{
	GjShapeRoom total;
	GjFlatRow *rows; /* NULL if there is no shape; otherwise the memory of all three arrays */
	GjFlatPart *parts;
	double *corners;     /* as they were sent, two coordinates each */
	uint32_t most_parts; /* of a shape */
	uint32_t most_runs;  /* of a part */
	double largest_size;
} GjFlatShapes;

/* Fills in *flat, in the run's memory. False if the run has stopped. */
extern bool gj_flatten_shapes(GjRun *run, const GjJoin *join, const GjRows *rows,
							  GjFlatShapes *flat);

#endif
