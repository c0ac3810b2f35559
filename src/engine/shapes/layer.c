/*
 * layer.c
 *		Sorting a side's rows by their first corners, and making their shapes in that order.
 */
#include "engine/shapes/layer.h"

#include <stdatomic.h>

#include "engine/geometry/space.h"
#include "engine/join/condition.h"
#include "engine/runtime/parallel.h"
#include "engine/shapes/arena.h"

#define ROWS_PER_PIECE 2048
#define PREFETCH_ROWS 8

static_assert(sizeof(GjShapeSlot) <= sizeof(GjShapeRef), "a slot takes the place of a reference");

typedef struct Making
{
	GjRun *run;
	const GjJoin *join;
	GjChosenRows picks;
	GjLayer *layer;
	GjSortItem *items;
	_Atomic double largest_size;
} Making;

static const char *
input_record(const Making *making, int64_t row)
{
	const GjChosenRows *picks = &making->picks;

	return gj_rows_record(picks->rows, making->join->stride,
						  picks->numbers != NULL ? picks->numbers[row] : row);
}

static void
list_places(void *context, int thread, int64_t begin, int64_t end)
{
	const Making *making = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		GjBox box =
			gj_box_of_first_corner(making->join, &making->layer->space, input_record(making, row));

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
			gj_refuse_cells(making->run);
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
		if (making->picks.places != NULL)
			making->picks.places[making->items[row].row] = row;
	}
	for (int64_t row = begin; row < end; row++)
	{
		const void *position = position_in_layer(layer, row);

		if (gj_position_is_shape(position) &&
			!gj_shape_measure(making->join, layer->space.axes, position, &room))
		{
			gj_refuse_cells(making->run);
			return;
		}
	}
	if (room.shapes > 0 && gj_arena_open(making->run, room, layer->space.axes, &arena))
		make_shapes(making, begin, end, arena);
}

bool
gj_layer_make(GjRun *run, const GjJoin *join, GjChosenRows picks, const GjBoxSpace *space,
			  GjLayer *layer)
{
	Making making = {run, join, picks, layer, gj_run_alloc(run, picks.count * sizeof(GjSortItem))};
	bool made;

	*layer = (GjLayer){.stride = join->stride, .grouped = join->grouped, .count = picks.count};
	layer->space = space != NULL ? *space : gj_space_for(join, picks.rows);
	layer->frame = gj_frame_for(join, picks.rows, &layer->space);
	made = making.items != NULL &&
		   gj_parallel_for(run, join->threads, picks.count, ROWS_PER_PIECE, list_places, &making) &&
		   gj_sort_in_groups(run, join, making.items, picks.count, group_of_input, &making) &&
		   (layer->records = gj_run_alloc(run, picks.count * join->stride)) != NULL &&
		   gj_parallel_for(run, join->threads, picks.count, ROWS_PER_PIECE, copy_rows, &making);
	layer->largest_size = making.largest_size;
	gj_run_free(run, making.items);
	return made;
}
