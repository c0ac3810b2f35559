/*
 * doubts.h
 *		What a shape's parts tell of it, and which shapes the engine does not trust itself with.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_DOUBTS_H
#define GPUJOIN_ENGINE_GEOMETRY_DOUBTS_H

#include "engine/geometry/segments.h"
#include "engine/geometry/shape.h"

/* On the sphere, an arc whose ends are this far apart has no reliable plane. */
#define LONGEST_CHORD 1.999

/* A ring has a clear inside if it is this far into the hemisphere around the centre of its box. */
#define LEAST_HEIGHT 0.1

/* PostGIS may find no place outside polygons whose box has a longer diagonal than this. */
#define WIDEST_AREA 3

/* Whether any of some segments is longer than a length. */
GJ_SHARED bool
gj_has_chord_over(GjCorners corners, int axes, double length)
{
	for (size_t i = 1; i < corners.count; i++)
		if (gj_squared_between(axes, corners.first + (i - 1) * axes, corners.first + i * axes) >
			length * length)
			return true;
	return false;
}

/* Sets the flags that a part calls for. It clears none, so the parts may have a thread each. */
GJ_SHARED void
gj_note_part(GjShape *shape, GjPartKind kind, bool has_length)
{
	if (kind < GJ_PART_SHELL)
		shape->has_strokes = true;
	else if (kind == GJ_PART_SHELL)
		shape->has_area = true;
	else if (kind == GJ_PART_HOLE)
		shape->has_holes = true;
	else
		shape->is_opaque = true;
	if (kind != GJ_PART_POINT && !has_length)
		shape->is_collapsed = true;
}

/* On the sphere: whether some corners of a part, which has its box, make their shape opaque. */
GJ_SHARED bool
gj_corners_are_doubtful(const GjPart *part, GjCorners corners)
{
	for (size_t i = 0; part->kind >= GJ_PART_SHELL && i < corners.count; i++)
		if (gj_height_towards(&part->box, corners.first + 3 * i) < LEAST_HEIGHT)
			return true;
	return gj_has_chord_over(corners, 3, LONGEST_CHORD);
}

/* The last step for a shape on the sphere. One that cannot be trusted may be anywhere. */
GJ_SHARED void
gj_settle_on_sphere(GjShape *shape)
{
	double squared = 0;

	for (int axis = 0; axis < 3; axis++)
	{
		double side = shape->box.high[axis] - shape->box.low[axis];

		squared += side * side;
	}
	shape->is_opaque |= shape->has_area && squared > WIDEST_AREA * WIDEST_AREA;
	if (shape->is_opaque)
		shape->box = (GjBox){{-2, -2, -2}, {2, 2, 2}};
}

#endif
