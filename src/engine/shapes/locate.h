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

/* Locates a corner, whose box is given too. */
extern GjLocation gj_locate(const GjShape *shape, int axes, const double *corner, const GjBox *box,
							double slack);

/* For gj_locate(): how often a ring winds around a corner that is in its box. May set *is_near. */
extern int gj_winding_on_sphere(const GjPart *ring, const double *corner, double slack,
								bool *is_near);

#endif
