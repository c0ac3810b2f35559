/*
 * arena.c
 *		Making a shape and its trees on the CPU.
 */
#include "engine/shapes/arena.h"

#include <stdlib.h>

#include "engine/geometry/curve.h"
#include "engine/geometry/doubts.h"

bool
gj_arena_open(GjRun *run, GjShapeRoom room, int axes, GjShapeArena *arena)
{
	GjLanes *lanes =
		gj_run_alloc(run, room.lanes * sizeof(GjLanes) + room.shapes * sizeof(GjShape) +
							  room.parts * sizeof(GjPart) + room.corners * axes * sizeof(double));

	if (lanes == NULL)
		return false;
	*arena = (GjShapeArena){room, .lanes = lanes, .shapes = (GjShape *) (lanes + room.lanes)};
	arena->parts = (GjPart *) (arena->shapes + room.shapes);
	arena->coordinates = (double *) (arena->parts + room.parts);
	return true;
}

/* Takes the memory of a tree from an arena. False if that has too little. */
static bool
take_tree(GjShapeArena *arena, uint32_t items, int axes, GjLanes **nodes)
{
	size_t lanes = gj_box_tree_lanes(items, axes);

	if (lanes > arena->left.lanes)
		return false;
	*nodes = arena->lanes;
	arena->lanes += lanes;
	arena->left.lanes -= lanes;
	return true;
}

static bool
copy_corners(GjCellCursor *cursor, int axes, GjShapeArena *arena, GjPart *part, double *size)
{
	if (part->corner_count > arena->left.corners ||
		!gj_take_corners(cursor, part->corner_count, axes, arena->coordinates, size))
		return false;
	part->corners = arena->coordinates;
	arena->coordinates += (size_t) part->corner_count * axes;
	arena->left.corners -= part->corner_count;
	return true;
}

static void
index_runs(const GjBoxSpace *space, GjPart *part)
{
	GjBoxTree runs = gj_runs_of(part);

	for (uint32_t run = 0; run < runs.items; run++)
	{
		GjCorners corners = gj_corners_of_runs(part, space->axes, run, 1);
		GjBox box = gj_box_of_corners(space, corners.first, corners.count);

		gj_box_tree_set(runs, space->axes, run, &box);
		if (run == 0)
			part->box = box;
		gj_box_widen(&part->box, &box);
	}
	gj_box_tree_finish(runs, space->axes);

	/* On the sphere, the inside of a ring bulges out of the box of its edges. */
	if (space->axes == 3 && part->kind != GJ_PART_LINE)
		part->box = gj_box_of_corners(space, part->corners, part->corner_count);
}

static void
note_part(GjShape *shape, int axes, const GjPart *part)
{
	GjCorners corners = {part->corners, part->corner_count};

	if (shape->part_count++ == 0)
		shape->box = part->box;
	gj_box_widen(&shape->box, &part->box);
	shape->corner_count += part->corner_count;
	gj_note_part(shape, part->kind, gj_has_chord_over(corners, axes, 0));
	shape->is_opaque |= axes == 3 && gj_corners_are_doubtful(part, corners);
}

static int
compare_places(const void *a, const void *b)
{
	uint32_t first = ((const GjPart *) a)->place;
	uint32_t second = ((const GjPart *) b)->place;

	return (first > second) - (first < second);
}

static void
index_parts(GjShape *shape, GjPart *parts, int axes)
{
	if (shape->part_count > GJ_BOX_LANES)
	{
		GjCurveFrame frame = gj_curve_within(&shape->box, axes);

		for (uint32_t i = 0; i < shape->part_count; i++)
			parts[i].place = gj_curve_place(&frame, &parts[i].box) >> (GJ_CURVE_BITS - 32);
		qsort(parts, shape->part_count, sizeof(GjPart), compare_places);
	}
	for (uint32_t i = 0; i < shape->part_count; i++)
		gj_box_tree_set(gj_parts_of(shape), axes, i, &parts[i].box);
	gj_box_tree_finish(gj_parts_of(shape), axes);
}

GjShape *
gj_shape_make(const GjJoin *join, const GjBoxSpace *space, const GjShapeRef *ref,
			  GjShapeArena *arena)
{
	GjCellCursor cursor = gj_cells_of(join, ref);
	GjPart *parts = arena->parts;
	GjShape shape = {.parts = parts, .size = 1};
	uint32_t polygons = 0;
	GjPart part;

	for (;;)
	{
		if (!gj_take_heading(&cursor, &part))
			return NULL;
		if (part.kind == GJ_PART_END)
			break;
		if (arena->left.parts-- == 0 ||
			!copy_corners(&cursor, space->axes, arena, &part, &shape.size) ||
			!take_tree(arena, gj_run_count_of(part.corner_count), space->axes, &part.run_nodes))
			return NULL;
		part.polygon = polygons += part.kind == GJ_PART_SHELL;
		index_runs(space, &part);
		note_part(&shape, space->axes, &part);
		*arena->parts++ = part;
	}
	if (shape.part_count == 0 || arena->left.shapes-- == 0 ||
		!take_tree(arena, shape.part_count, space->axes, &shape.part_nodes))
		return NULL;
	index_parts(&shape, parts, space->axes);
	if (space->axes == 3)
		gj_settle_on_sphere(&shape);
	*arena->shapes = shape;
	return arena->shapes++;
}
