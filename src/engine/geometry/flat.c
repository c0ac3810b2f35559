/*
 * flat.c
 *		Counts what each stretch of rows has, and then copies all the stretches at once.
 */
#include "engine/geometry/flat.h"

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

typedef struct Flattening
{
	GjRun *run;
	const GjJoin *join;
	const GjRows *rows;
	GjFlatShapes *flat;
	Stretch *stretches;
} Flattening;

/* A row's reference, or NULL if it is a point. */
static const GjShapeRef *
reference_of(const Flattening *flattening, int64_t row)
{
	const GjJoin *join = flattening->join;
	const void *position =
		gj_record_position(join->grouped, gj_rows_record(flattening->rows, join->stride, row));

	return gj_position_is_shape(position) ? position : NULL;
}

static void
count_stretch(void *context, int thread, int64_t begin, int64_t end)
{
	const Flattening *flattening = context;
	GjShapeRoom room = {0};

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		const GjShapeRef *ref = reference_of(flattening, row);

		if (ref != NULL &&
			!gj_shape_measure(flattening->join, gj_shape_axes(flattening->join), ref, &room))
			gj_refuse_cells(flattening->run);
	}
	flattening->stretches[begin / STRETCH_ROWS] = (Stretch){.end = room};
}

static bool
copy_part(const Flattening *flattening, Stretch *stretch, GjCellCursor *cursor, GjFlatPart part)
{
	GjFlatShapes *flat = flattening->flat;
	GjShapeRoom *next = &stretch->next;
	uint32_t runs = gj_run_count_of(part.corner_count);

	if (next->parts == stretch->end.parts ||
		part.corner_count > stretch->end.corners - next->corners)
		return false;
	part.first_corner = next->corners;
	part.first_run = next->runs;
	part.first_lane = next->lanes;
	flat->parts[next->parts++] = part;
	next->corners += part.corner_count;
	next->runs += runs;
	next->lanes += gj_box_tree_lanes(runs, gj_shape_axes(flattening->join));
	stretch->most_runs = runs > stretch->most_runs ? runs : stretch->most_runs;
	flat->rows[part.row].part_count++;
	flat->rows[part.row].corner_count += part.corner_count;
	return gj_take_corners(cursor, part.corner_count, 2,
						   flat->corners + 2 * (size_t) part.first_corner,
						   &flat->rows[part.row].size);
}

static bool
copy_shape(const Flattening *flattening, Stretch *stretch, uint32_t number, const GjShapeRef *ref)
{
	GjCellCursor cursor = gj_cells_of(flattening->join, ref);
	GjFlatRow *row = &flattening->flat->rows[number];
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
		if (!copy_part(flattening, stretch, &cursor,
					   (GjFlatPart){number, part.kind, polygons, part.corner_count}))
			return false;
	}
	row->first_lane = stretch->next.lanes;
	stretch->next.shapes++;
	stretch->next.lanes += gj_box_tree_lanes(row->part_count, gj_shape_axes(flattening->join));
	stretch->most_parts =
		row->part_count > stretch->most_parts ? row->part_count : stretch->most_parts;
	stretch->largest_size = fmax(stretch->largest_size, row->size);
	return row->part_count > 0;
}

static void
copy_stretch(void *context, int thread, int64_t begin, int64_t end)
{
	const Flattening *flattening = context;
	Stretch stretch = flattening->stretches[begin / STRETCH_ROWS];
	bool is_sound = true;

	(void) thread;
	for (int64_t row = begin; row < end && is_sound; row++)
	{
		const GjShapeRef *ref = reference_of(flattening, row);

		flattening->flat->rows[row] = (GjFlatRow){.first_part = stretch.next.parts};
		is_sound = ref == NULL || copy_shape(flattening, &stretch, row, ref);
	}
	if (!is_sound || memcmp(&stretch.next, &stretch.end, sizeof(GjShapeRoom)) != 0)
		gj_refuse_cells(flattening->run);
	flattening->stretches[begin / STRETCH_ROWS] = stretch;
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
allocate_arrays(GjRun *run, int64_t rows, GjFlatShapes *flat)
{
	GjShapeRoom total = flat->total;

	if (total.corners > MOST_CORNERS)
	{
		gj_run_fail(run, GJ_ERROR_DEVICE_MEMORY, "A GPU takes %zu corners at a time.",
					MOST_CORNERS);
		return false;
	}
	flat->rows = gj_run_alloc(run, rows * sizeof(GjFlatRow) + total.corners * sizeof(double[2]) +
									   total.parts * sizeof(GjFlatPart));
	if (flat->rows == NULL)
		return false;
	flat->corners = (double *) (flat->rows + rows);
	flat->parts = (GjFlatPart *) (flat->corners + 2 * total.corners);
	return true;
}

bool
gj_flatten_shapes(GjRun *run, const GjJoin *join, const GjRows *rows, GjFlatShapes *flat)
{
	int64_t count = (rows->count - 1) / STRETCH_ROWS + 1;
	Stretch *stretches = gj_run_alloc(run, count * sizeof(Stretch));
	Flattening flattening = {run, join, rows, flat, stretches};

	*flat = (GjFlatShapes){0};
	if (stretches == NULL ||
		!gj_parallel_for(run, join->threads, rows->count, STRETCH_ROWS, count_stretch, &flattening))
		return false;
	for (int64_t i = 0; i < count; i++)
		place_stretch(&stretches[i], &flat->total);
	if (flat->total.shapes > 0 && !gj_run_stopped(run) && allocate_arrays(run, rows->count, flat))
		gj_parallel_for(run, join->threads, rows->count, STRETCH_ROWS, copy_stretch, &flattening);
	for (const Stretch *stretch = stretches; stretch < stretches + count; stretch++)
	{
		if (stretch->most_parts > flat->most_parts)
			flat->most_parts = stretch->most_parts;
		if (stretch->most_runs > flat->most_runs)
			flat->most_runs = stretch->most_runs;
		flat->largest_size = fmax(flat->largest_size, stretch->largest_size);
	}
	gj_run_free(run, stretches);
	return !gj_run_stopped(run);
}
