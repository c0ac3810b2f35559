/*
 * shape.h
 *		One shape as the matcher holds it: its parts, each with a tree over runs of its segments.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_SHAPE_H
#define GPUJOIN_ENGINE_SHAPES_SHAPE_H

#include "engine/join/join.h"
#include "engine/shapes/boxes.h"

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
	double corner[3];
} GjPointShape;

static inline uint32_t
gj_run_count_of(uint32_t corners)
{
	return corners > 1 ? (corners - 2) / GJ_RUN_SEGMENTS + 1 : 1;
}

static inline GjBoxTree
gj_runs_of(const GjPart *part)
{
	return (GjBoxTree){part->run_nodes, gj_run_count_of(part->corner_count)};
}

static inline GjBoxTree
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
static inline GjCorners
gj_corners_of_runs(const GjPart *part, int axes, uint32_t run, uint32_t runs)
{
	uint32_t left = part->corner_count - run * GJ_RUN_SEGMENTS;
	uint64_t most = (uint64_t) runs * GJ_RUN_SEGMENTS + 1;

	return (GjCorners){part->corners + (size_t) run * GJ_RUN_SEGMENTS * axes,
					   left < most ? left : (uint32_t) most};
}

/* On the sphere, the dot product of a corner and the centre of a box. */
static inline double
gj_height_towards(const GjBox *box, const double *corner)
{
	double height = 0;

	for (int axis = 0; axis < 3; axis++)
		height += corner[axis] * ((double) box->low[axis] + box->high[axis]) / 2;
	return height;
}

extern void gj_unit_vector(const double *position, double *corner);

/* Turns a position into a corner. On the sphere a longitude and a latitude become a unit vector. */
static inline void
gj_corner_of(int axes, const double *position, double *corner)
{
	if (axes == 2)
		memcpy(corner, position, 2 * sizeof(double));
	else
		gj_unit_vector(position, corner);
}

static inline const GjShape *
gj_point_shape(const GjBoxSpace *space, const double *position, GjPointShape *point)
{
	GjBox box;

	gj_corner_of(space->axes, position, point->corner);
	box = gj_box_of_corner(space, point->corner);
	point->part =
		(GjPart){.corners = point->corner, .box = box, .corner_count = 1, .kind = GJ_PART_POINT};
	point->shape = (GjShape){
		.parts = &point->part, .box = box, .part_count = 1, .corner_count = 1, .has_strokes = true};
	return &point->shape;
}

/* Memory that shapes are made in. Each kind of item has a stretch of its own. */
typedef struct GjShapeRoom
{
	size_t shapes;
	size_t parts;
	size_t coordinates;
	size_t lanes;
} GjShapeRoom;

typedef struct GjShapeArena
{
	GjShapeRoom left;
	GjShape *shapes;
	GjPart *parts;
	double *coordinates;
	GjLanes *lanes;
} GjShapeArena;

/* Adds what a shape needs to room. These return false or NULL if its cells are malformed. */
extern bool gj_shape_measure(const GjJoin *join, int axes, const GjShapeRef *ref,
							 GjShapeRoom *room);
extern GjShape *gj_shape_make(const GjJoin *join, const GjBoxSpace *space, const GjShapeRef *ref,
							  GjShapeArena *arena);

/* A shape's first corner as it was sent, or NULL. */
extern const double *gj_shape_first_corner(const GjJoin *join, const GjShapeRef *ref);

#endif
