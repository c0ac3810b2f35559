/*
 * shape.h
 *		One shape as a matcher holds it: its parts, each with a tree over runs of its segments.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_SHAPE_H
#define GPUJOIN_ENGINE_GEOMETRY_SHAPE_H

#include "common/shapes.h"
#include "common/sphere.h"
#include "engine/geometry/tree.h"

/* A run is so many consecutive segments of a part, or what is left of it. */
#define GJ_RUN_SEGMENTS 8

typedef struct GjPart
{
	const double *corners;
	GjLanes *run_nodes;
	GjBox box;
	uint32_t corner_count;
	GjPartKind kind;
	uint32_t polygon; /* a number that the rings of one polygon share */
	uint32_t place;   /* by which the parts of a shape are sorted */
} GjPart;

typedef struct GjShape
{
	const GjPart *parts;
	GjLanes *part_nodes;
	double size; /* for gj_shape_slack(); 0 for a point */
	GjBox box;
	uint32_t part_count;
	uint32_t corner_count;
	uint32_t split; /* 0, or from 1 its number among the shapes that are indexed in pieces */
	bool has_area;
	bool has_holes;
	bool has_strokes;  /* a part is a point or a line */
	bool is_opaque;    /* only its box is known */
	bool is_collapsed; /* a line or a ring has no length, so nothing is proven of the shape */
} GjShape;

/* A point, dressed as a shape. It points into itself, so it cannot be copied. */
typedef struct GjPointShape
{
	GjShape shape;
	GjPart part;
	double corner[3] __attribute__((aligned(16))); /* as all corners on the plane are */
} GjPointShape;

GJ_SHARED uint32_t
gj_run_count_of(uint32_t corners)
{
	return corners > 1 ? (corners - 2) / GJ_RUN_SEGMENTS + 1 : 1;
}

GJ_SHARED GjBoxTree
gj_runs_of(const GjPart *part)
{
	return (GjBoxTree){part->run_nodes, gj_run_count_of(part->corner_count)};
}

GJ_SHARED GjBoxTree
gj_parts_of(const GjShape *shape)
{
	return (GjBoxTree){shape->part_nodes, shape->part_count};
}

/* Consecutive corners of a part. */
typedef struct GjCorners
{
	const double *first;
	uint32_t count;
} GjCorners;

/* The corners of some consecutive runs. */
GJ_SHARED GjCorners
gj_corners_of_runs(const GjPart *part, int axes, uint32_t run, uint32_t runs)
{
	uint32_t left = part->corner_count - run * GJ_RUN_SEGMENTS;
	uint64_t most = (uint64_t) runs * GJ_RUN_SEGMENTS + 1;

	return (GjCorners){part->corners + (size_t) run * GJ_RUN_SEGMENTS * axes,
					   left < most ? left : (uint32_t) most};
}

/* On the sphere, the dot product of a corner and the centre of a box. */
GJ_SHARED double
gj_height_towards(const GjBox *box, const double *corner)
{
	double height = 0;

	for (int axis = 0; axis < 3; axis++)
		height += corner[axis] * ((double) box->low[axis] + box->high[axis]) / 2;
	return height;
}

GJ_APART void
gj_unit_vector(const double *position, double *corner)
{
	GjSinCos longitude = gj_sincos_degrees(fmod(position[0], 360.0));
	GjSinCos latitude = gj_sincos_degrees(fmod(position[1], 360.0));

	corner[0] = latitude.cos * longitude.cos;
	corner[1] = latitude.cos * longitude.sin;
	corner[2] = latitude.sin;
}

/* Turns a position into a corner. On the sphere a longitude and a latitude become a unit vector. */
GJ_SHARED void
gj_corner_of(int axes, const double *position, double *corner)
{
	corner[0] = position[0];
	corner[1] = position[1];
	if (axes == 3)
		gj_unit_vector(position, corner);
}

GJ_SHARED const GjShape *
gj_point_shape(const GjBoxSpace *space, const double *position, GjPointShape *point)
{
	GjBox box;

	gj_corner_of(space->axes, position, point->corner);
	box = gj_box_of_corner(space, point->corner);
	point->part = (GjPart){point->corner, NULL, box, 1, GJ_PART_POINT};
	point->shape = (GjShape){&point->part, NULL, 0, box, 1, 1};
	point->shape.has_strokes = true;
	return &point->shape;
}

#endif
