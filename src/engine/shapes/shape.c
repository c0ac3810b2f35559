/*
 * shape.c
 *		Reading a shape from the cells that a client has sent, and building its trees.
 */
#include "engine/shapes/shape.h"

#include <stdlib.h>

#include "common/sphere.h"
#include "engine/shapes/curve.h"
#include "engine/shapes/segments.h"

/* No value of PostgreSQL has room for more. */
#define MOST_CORNERS (1u << 27)

/* On the sphere, an arc whose ends are this far apart has no reliable plane. */
#define LONGEST_CHORD 1.999

/* A ring has a clear inside if it is this far into the hemisphere around the centre of its box. */
#define LEAST_HEIGHT 0.1

/* PostGIS may find no place outside polygons whose box has a longer diagonal than this. */
#define WIDEST_AREA 3

typedef struct Cursor
{
	const GjJoin *join;
	const GjCornerBuffer *buffer; /* NULL once the cells have proved malformed */
	uint32_t cell;
} Cursor;

static int
compare_name(const void *name, const void *buffer)
{
	uint64_t own = ((const GjCornerBuffer *) buffer)->name;

	return (*(const uint64_t *) name > own) - (*(const uint64_t *) name < own);
}

static Cursor
cursor_at(const GjJoin *join, uint64_t name, uint32_t cell)
{
	Cursor cursor = {join, NULL, cell};

	for (int side = 0; side < GJ_SIDE_COUNT && cursor.buffer == NULL; side++)
		if (join->corners[side].count > 0)
			cursor.buffer = bsearch(&name, join->corners[side].buffers, join->corners[side].count,
									sizeof(GjCornerBuffer), compare_name);
	return cursor;
}

/* Steps over up to *count cells that lie together, and sets *count. NULL if there is none. */
static inline const GjShapeCell *
take_cells(Cursor *cursor, uint32_t *count)
{
	const GjShapeCell *first;
	uint32_t end;

	if (cursor->buffer != NULL && cursor->cell == GJ_LINK_CELL &&
		cursor->buffer->count > GJ_LINK_CELL)
		*cursor = cursor_at(cursor->join, cursor->buffer->cells[GJ_LINK_CELL].next_buffer, 0);
	if (cursor->buffer == NULL)
		return NULL;
	end = cursor->buffer->count < GJ_LINK_CELL ? cursor->buffer->count : GJ_LINK_CELL;
	if (cursor->cell >= end)
		return NULL;
	first = cursor->buffer->cells + cursor->cell;
	*count = *count < end - cursor->cell ? *count : end - cursor->cell;
	cursor->cell += *count;
	return first;
}

/* Reads the cell that begins a part. False if it is malformed. */
static bool
take_heading(Cursor *cursor, GjPart *part)
{
	const GjShapeCell *cell = take_cells(cursor, &(uint32_t){1});

	if (cell == NULL)
		return false;
	*part = (GjPart){.kind = cell->part.kind, .corner_count = cell->part.corners};
	return part->kind == GJ_PART_END ||
		   ((unsigned) part->kind < GJ_PART_COUNT && part->corner_count > 0 &&
			part->corner_count < MOST_CORNERS);
}

const double *
gj_shape_first_corner(const GjJoin *join, const GjShapeRef *ref)
{
	Cursor cursor = cursor_at(join, ref->buffer, ref->cell);
	const GjShapeCell *cell =
		take_heading(&cursor, &(GjPart){0}) ? take_cells(&cursor, &(uint32_t){1}) : NULL;

	return cell != NULL && isfinite(cell->corner[0] + cell->corner[1]) ? cell->corner : NULL;
}

bool
gj_shape_measure(const GjJoin *join, int axes, const GjShapeRef *ref, GjShapeRoom *room)
{
	Cursor cursor = cursor_at(join, ref->buffer, ref->cell);
	uint32_t parts = 0;
	uint32_t corners = 0;
	GjPart part;

	for (; corners < MOST_CORNERS && take_heading(&cursor, &part); parts++)
	{
		if (part.kind == GJ_PART_END)
		{
			room->shapes++;
			room->parts += parts;
			room->coordinates += (size_t) corners * axes;
			room->lanes += gj_box_tree_lanes(parts, axes);
			return parts > 0;
		}
		for (uint32_t left = part.corner_count, count; left > 0; left -= count)
			if (count = left, take_cells(&cursor, &count) == NULL)
				return false;
		corners += part.corner_count;
		room->lanes += gj_box_tree_lanes(gj_run_count_of(part.corner_count), axes);
	}
	return false;
}

void
gj_unit_vector(const double *position, double *corner)
{
	GjSinCos longitude = gj_sincos_degrees(fmod(position[0], 360));
	GjSinCos latitude = gj_sincos_degrees(fmod(position[1], 360));

	corner[0] = latitude.cos * longitude.cos;
	corner[1] = latitude.cos * longitude.sin;
	corner[2] = latitude.sin;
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
copy_corners(Cursor *cursor, int axes, GjShapeArena *arena, GjPart *part, double *size)
{
	if ((size_t) part->corner_count * axes > arena->left.coordinates)
		return false;
	arena->left.coordinates -= (size_t) part->corner_count * axes;
	part->corners = arena->coordinates;
	for (uint32_t left = part->corner_count, count; left > 0; left -= count)
	{
		const GjShapeCell *cells = (count = left, take_cells(cursor, &count));

		if (cells == NULL)
			return false;
		for (uint32_t i = 0; i < count; i++, arena->coordinates += axes)
		{
			double x = fabs(cells[i].corner[0]);
			double y = fabs(cells[i].corner[1]);

			if (!(x <= GJ_LARGEST_CORNER && y <= GJ_LARGEST_CORNER))
				return false;
			*size = x > *size ? x : *size;
			*size = y > *size ? y : *size;
			gj_corner_of(axes, cells[i].corner, arena->coordinates);
		}
	}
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

static double
longest_chord(const GjPart *part, int axes, double enough)
{
	double longest = 0;

	for (size_t i = 1; i < part->corner_count && longest <= enough * enough; i++)
		longest = fmax(longest, gj_squared_between(axes, part->corners + (i - 1) * axes,
												   part->corners + i * axes));
	return sqrt(longest);
}

static void
note_part(GjShape *shape, int axes, const GjPart *part)
{
	if (shape->part_count++ == 0)
		shape->box = part->box;
	gj_box_widen(&shape->box, &part->box);
	shape->corner_count += part->corner_count;
	shape->has_area |= part->kind == GJ_PART_SHELL;
	shape->has_holes |= part->kind == GJ_PART_HOLE;
	shape->has_strokes |= part->kind < GJ_PART_SHELL;
	shape->is_collapsed |= part->kind != GJ_PART_POINT && longest_chord(part, axes, 0) == 0;
	shape->is_opaque |= part->kind == GJ_PART_BOX ||
						(axes == 3 && longest_chord(part, axes, LONGEST_CHORD) > LONGEST_CHORD);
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

static double
diagonal_of(const GjBox *box)
{
	double squared = 0;

	for (int axis = 0; axis < 3; axis++)
		squared += pow(box->high[axis] - box->low[axis], 2);
	return sqrt(squared);
}

static bool
lies_in_hemisphere(const GjPart *ring)
{
	for (size_t i = 0; i < ring->corner_count; i++)
		if (gj_height_towards(&ring->box, ring->corners + 3 * i) < LEAST_HEIGHT)
			return false;
	return true;
}

/* On the sphere, a shape that cannot be trusted may be anywhere. */
static void
doubt_on_sphere(GjShape *shape)
{
	shape->is_opaque |= shape->has_area && diagonal_of(&shape->box) > WIDEST_AREA;
	for (const GjPart *part = shape->parts; part < shape->parts + shape->part_count; part++)
		shape->is_opaque |= part->kind >= GJ_PART_SHELL && !lies_in_hemisphere(part);
	if (shape->is_opaque)
		shape->box = (GjBox){{-2, -2, -2}, {2, 2, 2}};
}

GjShape *
gj_shape_make(const GjJoin *join, const GjBoxSpace *space, const GjShapeRef *ref,
			  GjShapeArena *arena)
{
	Cursor cursor = cursor_at(join, ref->buffer, ref->cell);
	GjPart *parts = arena->parts;
	GjShape shape = {.parts = parts, .size = 1};
	uint32_t polygons = 0;
	GjPart part;

	for (;;)
	{
		if (!take_heading(&cursor, &part))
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
		doubt_on_sphere(&shape);
	*arena->shapes = shape;
	return arena->shapes++;
}
