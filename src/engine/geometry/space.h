/*
 * space.h
 *		Choosing, from a sample of rows, where their boxes are measured and how the curve is laid.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_SPACE_H
#define GPUJOIN_ENGINE_GEOMETRY_SPACE_H

#include "engine/geometry/curve.h"
#include "engine/join/join.h"

GJ_INLINE int
gj_shape_axes(const GjJoin *join)
{
	return gj_metric_on_globe(join->format.metric) ? 3 : 2;
}

/* In these, rows is not empty. A row whose cells are malformed counts as a point at zero. */
extern GjBoxSpace gj_space_for(const GjJoin *join, const GjRows *rows);
extern GjCurveFrame gj_frame_for(const GjJoin *join, const GjRows *rows, const GjBoxSpace *space);

/* The box of a record's position, or of its shape's first corner. */
extern GjBox gj_box_of_first_corner(const GjJoin *join, const GjBoxSpace *space,
									const char *record);

#endif
