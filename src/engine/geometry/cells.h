/*
 * cells.h
 *		Reading a shape from the cells that a client has sent, of which nothing is taken on trust.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_CELLS_H
#define GPUJOIN_ENGINE_GEOMETRY_CELLS_H

#include "engine/geometry/shape.h"
#include "engine/join/join.h"

typedef struct GjCellCursor
{
	const GjJoin *join;
	const GjCornerBuffer *buffer; /* NULL once the cells have proved malformed */
	uint32_t cell;
} GjCellCursor;

/* What some shapes consist of. */
typedef struct GjShapeRoom
{
	size_t shapes;
	size_t parts;
	size_t corners;
	size_t runs;
	size_t lanes;
} GjShapeRoom;

/* The functions that return bool or a pointer give false or NULL for malformed cells. */

extern GjCellCursor gj_cells_of(const GjJoin *join, const GjShapeRef *ref);

/* Reads the cell that begins a part, or ends the shape, into the kind and the count of *part. */
extern bool gj_take_heading(GjCellCursor *cursor, GjPart *part);

/* Copies count corners, of so many axes each, and raises *size to their largest coordinate. */
extern bool gj_take_corners(GjCellCursor *cursor, uint32_t count, int axes, double *corners,
							double *size);

/* Adds what a shape needs to room. */
extern bool gj_shape_measure(const GjJoin *join, int axes, const GjShapeRef *ref,
							 GjShapeRoom *room);

/* A shape's first corner as it was sent. */
extern const double *gj_shape_first_corner(const GjJoin *join, const GjShapeRef *ref);

/* Fails a run for malformed cells. */
extern void gj_refuse_cells(GjRun *run);

#endif
