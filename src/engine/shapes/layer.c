/*
 * layer.c
 *		Sorting a side's rows by their first corners, and making their shapes in that order.
 */
#include "engine/shapes/layer.h"

#include <stdatomic.h>

#include "engine/join/condition.h"
#include "engine/runtime/parallel.h"

#define ROWS_PER_PIECE 2048
#define PREFETCH_ROWS 8

static_assert(sizeof(GjShapeSlot) <= sizeof(GjShapeRef), "a slot takes the place of a reference");

typedef struct Making
{
	GjRun *run;
	const GjJoin *join;
	const GjRows *rows;
	GjLayer *layer;
	GjSortItem *items;
	_Atomic double largest_size;
} Making;

static void
refuse_cells(GjRun *run)
{
	gj_run_fail(run, GJ_ERROR_PROTOCOL, "The corners of a shape are missing or malformed.");
}

static const char *
input_record(const Making *making, int64_t row)
{
	return gj_rows_record(making->rows, making->join->stride, row);
}

/* Finds a row's position, or its shape's first corner. It is zero if the run had to be failed. */
static void
find_first_corner(const Making *making, int64_t row, double *corner)
{
	const double *position = gj_record_position(making->join->grouped, input_record(making, row));

	if (gj_position_is_shape(position))
		position = gj_shape_first_corner(making->join, (const GjShapeRef *) position);
	if (position == NULL)
		refuse_cells(making->run);
	gj_corner_of(making->layer->space.axes, position != NULL ? position : (double[2]){0}, corner);
}

static void
choose_space(const Making *making, const GjLayer *other)
{
	GjLayer *layer = making->layer;
	int64_t rows = making->rows->count;
	int count = rows < GJ_CURVE_SAMPLE ? (int) rows : GJ_CURVE_SAMPLE;
	double corners[GJ_CURVE_SAMPLE][3];
	double values[GJ_CURVE_SAMPLE];
	GjBox boxes[GJ_CURVE_SAMPLE];

	layer->space = (GjBoxSpace){gj_metric_on_globe(making->join->format.metric) ? 3 : 2};
	for (int i = 0; i < count; i++)
		find_first_corner(making, i * rows / count, corners[i]);
	for (int axis = 0; axis < 2 && layer->space.axes == 2; axis++)
	{
		for (int i = 0; i < count; i++)
			values[i] = corners[i][axis];

		/* Shapes are lost in rounding around an origin that is far beyond them all. */
		layer->space.origin[axis] =
			fmax(-GJ_LARGEST_CORNER, fmin(gj_sort_to_median(values, count), GJ_LARGEST_CORNER));
	}
	if (other != NULL)
		layer->space = other->space;
	for (int i = 0; i < count; i++)
		boxes[i] = gj_box_of_corner(&layer->space, corners[i]);
	layer->frame = gj_curve_fitted(boxes, count, layer->space.axes);
}

static void
list_places(void *context, int thread, int64_t begin, int64_t end)
{
	const Making *making = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		double corner[3];
		GjBox box;

		find_first_corner(making, row, corner);
		box = gj_box_of_corner(&making->layer->space, corner);
		making->items[row] = (GjSortItem){gj_curve_place(&making->layer->frame, &box), 0, row};
	}
}

typedef struct Grouping
{
	GjSortItem *items;
	GjGroupOfRow group_of;
	const void *context;
} Grouping;

static void
list_groups(void *context, int thread, int64_t begin, int64_t end)
{
	const Grouping *grouping = context;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		GjSortItem *item = &grouping->items[i];

		*item = (GjSortItem){grouping->group_of(grouping->context, item->row), i, item->row};
	}
}

bool
gj_sort_in_groups(GjRun *run, const GjJoin *join, GjSortItem *items, int64_t count,
				  GjGroupOfRow group_of, const void *context)
{
	return gj_sort(run, join->threads, items, count) &&
		   (!join->grouped ||
			(gj_parallel_for(run, join->threads, count, ROWS_PER_PIECE, list_groups,
							 &(Grouping){items, group_of, context}) &&
			 gj_sort(run, join->threads, items, count)));
}

static int64_t
group_of_input(const void *making, uint32_t row)
{
	return gj_record_group(true, input_record(making, row));
}

static bool
open_arena(GjRun *run, GjShapeRoom room, GjShapeArena *arena)
{
	GjLanes *lanes =
		gj_run_alloc(run, room.lanes * sizeof(GjLanes) + room.shapes * sizeof(GjShape) +
							  room.parts * sizeof(GjPart) + room.coordinates * sizeof(double));

	if (lanes == NULL)
		return false;
	*arena = (GjShapeArena){room, .lanes = lanes, .shapes = (GjShape *) (lanes + room.lanes)};
	arena->parts = (GjPart *) (arena->shapes + room.shapes);
	arena->coordinates = (double *) (arena->parts + room.parts);
	return true;
}

static void *
position_in_layer(const GjLayer *layer, int64_t row)
{
	return gj_layer_record(layer, row) + gj_position_offset(layer->grouped);
}

/* Makes the shapes of some copied records, and puts a slot in the place of each reference. */
static void
make_shapes(Making *making, int64_t begin, int64_t end, GjShapeArena arena)
{
	const GjLayer *layer = making->layer;
	double largest = 0;
	double known = making->largest_size;

	for (int64_t row = begin; row < end && !gj_run_stopped(making->run); row++)
	{
		void *position = position_in_layer(layer, row);
		GjShapeSlot slot = {NAN};
		GjShapeRef ref;

		if (!gj_position_is_shape(position))
			continue;
		memcpy(&ref, position, sizeof(ref));
		if ((slot.shape = gj_shape_make(making->join, &layer->space, &ref, &arena)) == NULL)
		{
			refuse_cells(making->run);
			return;
		}
		memcpy(position, &slot, sizeof(slot));
		largest = slot.shape->size > largest ? slot.shape->size : largest;
	}
	while (known < largest && !atomic_compare_exchange_weak(&making->largest_size, &known, largest))
		continue;
}

static void
copy_rows(void *context, int thread, int64_t begin, int64_t end)
{
	Making *making = context;
	const GjLayer *layer = making->layer;
	GjShapeRoom room = {0};
	GjShapeArena arena;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		if (row + PREFETCH_ROWS < end)
			__builtin_prefetch(input_record(making, making->items[row + PREFETCH_ROWS].row));
		memcpy(gj_layer_record(layer, row), input_record(making, making->items[row].row),
			   layer->stride);
	}
	for (int64_t row = begin; row < end; row++)
	{
		const void *position = position_in_layer(layer, row);

		if (gj_position_is_shape(position) &&
			!gj_shape_measure(making->join, layer->space.axes, position, &room))
		{
			refuse_cells(making->run);
			return;
		}
	}
	if (room.shapes > 0 && open_arena(making->run, room, &arena))
		make_shapes(making, begin, end, arena);
}

bool
gj_layer_make(GjRun *run, const GjJoin *join, const GjRows *rows, const GjLayer *other,
			  GjLayer *layer)
{
	Making making = {run, join, rows, layer, gj_run_alloc(run, rows->count * sizeof(GjSortItem))};
	bool made;

	*layer = (GjLayer){.stride = join->stride, .grouped = join->grouped, .count = rows->count};
	choose_space(&making, other);
	made = making.items != NULL &&
		   gj_parallel_for(run, join->threads, rows->count, ROWS_PER_PIECE, list_places, &making) &&
		   gj_sort_in_groups(run, join, making.items, rows->count, group_of_input, &making) &&
		   (layer->records = gj_run_alloc(run, rows->count * join->stride)) != NULL &&
		   gj_parallel_for(run, join->threads, rows->count, ROWS_PER_PIECE, copy_rows, &making);
	layer->largest_size = making.largest_size;
	gj_run_free(run, making.items);
	return made;
}
