/*
 * locate.h
 *		Whether a point is inside the polygons of a shape.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_LOCATE_H
#define GPUJOIN_ENGINE_SHAPES_LOCATE_H

#include "engine/shapes/shape.h"

typedef struct GjLocation
{
	bool is_inside;
	bool is_near; /* an edge is within the slack, so rounding may have decided is_inside */

	/* The rings around it do not nest as a valid polygon's do, and programs may disagree. */
	bool is_tangled;
	const GjPart *hole; /* if the point is in a shell but also in a hole */
} GjLocation;

/*
 * Locates a corner, whose box is given too. On the sphere nothing is decided: a corner is outside,
 * or else it is in the box of a shell and counts as tangled.
 */
extern GjLocation gj_locate(const GjShape *shape, int axes, const double *corner, const GjBox *box,
							double slack);

#endif
