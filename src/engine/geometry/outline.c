/*
 * outline.c
 *		Counts what each stretch of rows has, and then copies all the stretches at once.
 */
#include "engine/geometry/outline.h"

#include "engine/geometry/space.h"
#include "engine/runtime/parallel.h"

#define STRETCH_ROWS 2048

/* A kernel numbers parts and corners in 32 bits, and its sorts in 31. */
#define MOST_CORNERS ((size_t) 1 << 30)

/* Some consecutive rows, for one thread. */
typedef struct Stretch
{
	GjShapeRoom next; /* where its next item of each kind goes */
	GjShapeRoom end;  /* at first, how many it has */
	uint32_t most_parts;
	uint32_t most_runs;
	double largest_size;
} Stretch;

typedef struct Outlining
{
	GjRun *run;
	const GjJoin *join;
	const GjRows *rows;
	GjOutline *outline;
	Stretch *stretches;
} Outlining;

/* A row's reference, or NULL if it is a point. */
static const GjShapeRef *
reference_of(const Outlining *outlining, int64_t row)
{
	const GjJoin *join = outlining->join;
	const void *position =
		gj_record_position(join->grouped, gj_rows_record(outlining->rows, join->stride, row));

	return gj_position_is_shape(position) ? position : NULL;
}

static void
count_stretch(void *context, int thread, int64_t begin, int64_t end)
{
	const Outlining *outlining = context;
	GjShapeRoom room = {0};

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		const GjShapeRef *ref = reference_of(outlining, row);

		if (ref != NULL &&
			!gj_shape_measure(outlining->join, gj_shape_axes(outlining->join), ref, &room))
			gj_refuse_cells(outlining->run);
	}
	outlining->stretches[begin / STRETCH_ROWS] = (Stretch){.end = room};
}

static bool
copy_part(const Outlining *outlining, Stretch *stretch, GjCellCursor *cursor, GjOutlinePart part)
{
	GjOutline *outline = outlining->outline;
	GjShapeRoom *next = &stretch->next;
	uint32_t runs = gj_run_count_of(part.corner_count);

	if (next->parts == stretch->end.parts ||
		part.corner_count > stretch->end.corners - next->corners)
		return false;
	part.first_corner = next->corners;
	part.first_run = next->runs;
	part.first_lane = next->lanes;
	outline->parts[next->parts++] = part;
	next->corners += part.corner_count;
	next->runs += runs;
	next->lanes += gj_box_tree_lanes(runs, gj_shape_axes(outlining->join));
	stretch->most_runs = runs > stretch->most_runs ? runs : stretch->most_runs;
	outline->rows[part.row].part_count++;
	outline->rows[part.row].corner_count += part.corner_count;
	return gj_take_corners(cursor, part.corner_count, 2,
						   outline->corners + 2 * (size_t) part.first_corner,
						   &outline->rows[part.row].size);
}

static bool
copy_shape(const Outlining *outlining, Stretch *stretch, uint32_t number, const GjShapeRef *ref)
{
	GjCellCursor cursor = gj_cells_of(outlining->join, ref);
	GjOutlineRow *row = &outlining->outline->rows[number];
	uint32_t polygons = 0;
	GjPart part;

	row->size = 1;
	for (;;)
	{
		if (!gj_take_heading(&cursor, &part))
			return false;
		if (part.kind == GJ_PART_END)
			break;
		polygons += part.kind == GJ_PART_SHELL;
		if (!copy_part(outlining, stretch, &cursor,
					   (GjOutlinePart){number, part.kind, polygons, part.corner_count}))
			return false;
	}
	row->first_lane = stretch->next.lanes;
	stretch->next.shapes++;
	stretch->next.lanes += gj_box_tree_lanes(row->part_count, gj_shape_axes(outlining->join));
	stretch->most_parts =
		row->part_count > stretch->most_parts ? row->part_count : stretch->most_parts;
	stretch->largest_size = fmax(stretch->largest_size, row->size);
	return row->part_count > 0;
}

static void
copy_stretch(void *context, int thread, int64_t begin, int64_t end)
{
	const Outlining *outlining = context;
	Stretch stretch = outlining->stretches[begin / STRETCH_ROWS];
	bool is_sound = true;

	(void) thread;
	for (int64_t row = begin; row < end && is_sound; row++)
	{
		const GjShapeRef *ref = reference_of(outlining, row);

		outlining->outline->rows[row] = (GjOutlineRow){.first_part = stretch.next.parts};
		is_sound = ref == NULL || copy_shape(outlining, &stretch, row, ref);
	}
	if (!is_sound || memcmp(&stretch.next, &stretch.end, sizeof(GjShapeRoom)) != 0)
		gj_refuse_cells(outlining->run);
	outlining->stretches[begin / STRETCH_ROWS] = stretch;
}

static void
place_stretch(Stretch *stretch, GjShapeRoom *total)
{
	stretch->next = *total;
	total->shapes += stretch->end.shapes;
	total->parts += stretch->end.parts;
	total->corners += stretch->end.corners;
	total->runs += stretch->end.runs;
	total->lanes += stretch->end.lanes;
	stretch->end = *total;
}

static bool
allocate_arrays(GjRun *run, int64_t rows, GjOutline *outline)
{
	GjShapeRoom total = outline->total;

	if (total.corners > MOST_CORNERS)
	{
		gj_run_fail(run, GJ_ERROR_DEVICE_MEMORY, "A GPU takes %zu corners at a time.",
					MOST_CORNERS);
		return false;
	}
	outline->rows =
		gj_run_alloc(run, rows * sizeof(GjOutlineRow) + total.corners * sizeof(double[2]) +
							  total.parts * sizeof(GjOutlinePart));
	if (outline->rows == NULL)
		return false;
	outline->corners = (double *) (outline->rows + rows);
	outline->parts = (GjOutlinePart *) (outline->corners + 2 * total.corners);
	return true;
}

bool
gj_outline_make(GjRun *run, const GjJoin *join, const GjRows *rows, GjOutline *outline)
{
	int64_t count = (rows->count - 1) / STRETCH_ROWS + 1;
	Stretch *stretches = gj_run_alloc(run, count * sizeof(Stretch));
	Outlining outlining = {run, join, rows, outline, stretches};

	*outline = (GjOutline){0};
	if (stretches == NULL ||
		!gj_parallel_for(run, join->threads, rows->count, STRETCH_ROWS, count_stretch, &outlining))
		return false;
	for (int64_t i = 0; i < count; i++)
		place_stretch(&stretches[i], &outline->total);
	if (outline->total.shapes > 0 && !gj_run_stopped(run) &&
		allocate_arrays(run, rows->count, outline))
		gj_parallel_for(run, join->threads, rows->count, STRETCH_ROWS, copy_stretch, &outlining);
	for (const Stretch *stretch = stretches; stretch < stretches + count; stretch++)
	{
		if (stretch->most_parts > outline->most_parts)
			outline->most_parts = stretch->most_parts;
		if (stretch->most_runs > outline->most_runs)
			outline->most_runs = stretch->most_runs;
		outline->largest_size = fmax(outline->largest_size, stretch->largest_size);
	}
	gj_run_free(run, stretches);
	return !gj_run_stopped(run);
}
