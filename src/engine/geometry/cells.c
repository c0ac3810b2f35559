/*
 * cells.c
 *		Following a shape's cells through their buffers, and checking each.
 */
#include "engine/geometry/cells.h"

#include <stdlib.h>

/* No value of PostgreSQL has room for more. */
#define MOST_CORNERS (1u << 27)

static int
compare_name(const void *name, const void *buffer)
{
	uint64_t own = ((const GjCornerBuffer *) buffer)->name;

	return (*(const uint64_t *) name > own) - (*(const uint64_t *) name < own);
}

static GjCellCursor
cursor_at(const GjJoin *join, uint64_t name, uint32_t cell)
{
	GjCellCursor cursor = {join, NULL, cell};

	for (int side = 0; side < GJ_SIDE_COUNT && cursor.buffer == NULL; side++)
		if (join->corners[side].count > 0)
			cursor.buffer = bsearch(&name, join->corners[side].buffers, join->corners[side].count,
									sizeof(GjCornerBuffer), compare_name);
	return cursor;
}

GjCellCursor
gj_cells_of(const GjJoin *join, const GjShapeRef *ref)
{
	return cursor_at(join, ref->buffer, ref->cell);
}

/* Steps over up to *count cells that lie together, and sets *count. NULL if there is none. */
static inline const GjShapeCell *
take_cells(GjCellCursor *cursor, uint32_t *count)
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

bool
gj_take_heading(GjCellCursor *cursor, GjPart *part)
{
	const GjShapeCell *cell = take_cells(cursor, &(uint32_t){1});

	if (cell == NULL)
		return false;
	*part = (GjPart){.kind = cell->part.kind, .corner_count = cell->part.corners};
	return part->kind == GJ_PART_END ||
		   ((unsigned) part->kind < GJ_PART_COUNT && part->corner_count > 0 &&
			part->corner_count < MOST_CORNERS);
}

bool
gj_take_corners(GjCellCursor *cursor, uint32_t count, int axes, double *corners, double *size)
{
	for (uint32_t left = count; left > 0; left -= count)
	{
		const GjShapeCell *cells = (count = left, take_cells(cursor, &count));

		if (cells == NULL)
			return false;
		for (uint32_t i = 0; i < count; i++, corners += axes)
		{
			GjShapeCell cell = cells[i];
			double x = fabs(cell.corner[0]);
			double y = fabs(cell.corner[1]);

			if (!(x <= GJ_LARGEST_CORNER && y <= GJ_LARGEST_CORNER))
				return false;
			*size = x > *size ? x : *size;
			*size = y > *size ? y : *size;
			gj_corner_of(axes, cell.corner, corners);
		}
	}
	return true;
}

const double *
gj_shape_first_corner(const GjJoin *join, const GjShapeRef *ref)
{
	GjCellCursor cursor = gj_cells_of(join, ref);
	const GjShapeCell *cell =
		gj_take_heading(&cursor, &(GjPart){0}) ? take_cells(&cursor, &(uint32_t){1}) : NULL;

	return cell != NULL && isfinite(cell->corner[0] + cell->corner[1]) ? cell->corner : NULL;
}

bool
gj_shape_measure(const GjJoin *join, int axes, const GjShapeRef *ref, GjShapeRoom *room)
{
	GjCellCursor cursor = gj_cells_of(join, ref);
	uint32_t parts = 0;
	uint32_t corners = 0;
	GjPart part;

	for (; corners < MOST_CORNERS && gj_take_heading(&cursor, &part); parts++)
	{
		if (part.kind == GJ_PART_END)
		{
			room->shapes++;
			room->parts += parts;
			room->corners += corners;
			room->lanes += gj_box_tree_lanes(parts, axes);
			return parts > 0;
		}
		for (uint32_t left = part.corner_count, count; left > 0; left -= count)
			if (count = left, take_cells(&cursor, &count) == NULL)
				return false;
		corners += part.corner_count;
		room->runs += gj_run_count_of(part.corner_count);
		room->lanes += gj_box_tree_lanes(gj_run_count_of(part.corner_count), axes);
	}
	return false;
}

void
gj_refuse_cells(GjRun *run)
{
	gj_run_fail(run, GJ_ERROR_PROTOCOL, "The corners of a shape are missing or malformed.");
}
