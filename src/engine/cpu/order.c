/*
 * order.c
 *		Sorting the rows of a join into cells.
 *
 * Group codes are arbitrary, so they are first sorted and replaced by their ranks among the build's
 * groups, which fit in one key with the cell.
 */
#include "engine/cpu/order.h"

#include "engine/cpu/sort.h"
#include "engine/runtime/parallel.h"

/* The rows that a thread takes at a time, in a loop that does little for each. */
#define PIECE_ROWS 32768

typedef struct Sorter
{
	GjRun *run;
	const GjJoin *join;
	const GjPlan *plan;
	const GjGuide *guide; /* NULL for the build */
	uint64_t *groups;     /* the build's, ascending */
	int64_t group_count;
	const GjRows *rows;
	const uint32_t *picks; /* or NULL for all rows */
	int64_t count;
	GjSortItem *items;
	uint32_t *ranks;      /* by original row, if grouped */
	GjLength *lengths;    /* by original row, under GJ_BY_DIRECTION */
	int64_t *first_cells; /* the number of the first cell that starts in each piece */
	GjOrder *order;
} Sorter;

static const char *
record_at(const Sorter *sorter, int64_t row)
{
	return gj_rows_record(sorter->rows, sorter->join->stride,
						  sorter->picks != NULL ? sorter->picks[row] : row);
}

static bool
for_rows(Sorter *sorter, int64_t grain, GjLoopBody body)
{
	return gj_parallel_for(sorter->run, sorter->join->threads, sorter->count, grain, body, sorter);
}

static bool
sort_items(Sorter *sorter)
{
	return gj_sort(sorter->run, sorter->join->threads, sorter->items, sorter->count);
}

static inline bool
starts_cell(const GjSortItem *items, int64_t i)
{
	return i == 0 || items[i].key != items[i - 1].key;
}

static void
count_piece_keys(void *context, int thread, int64_t begin, int64_t end)
{
	Sorter *sorter = context;
	int64_t cells = 0;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
		cells += starts_cell(sorter->items, i);
	sorter->first_cells[begin / PIECE_ROWS] = cells;
}

/* The number of distinct keys among sorted items, or 0 if stopped. Sets first_cells. */
static int64_t
count_keys(Sorter *sorter)
{
	int64_t total = 0;

	if (!for_rows(sorter, PIECE_ROWS, count_piece_keys))
		return 0;
	for (int64_t piece = 0; piece * PIECE_ROWS < sorter->count; piece++)
	{
		int64_t cells = sorter->first_cells[piece];

		sorter->first_cells[piece] = total;
		total += cells;
	}
	return total;
}

static void
key_by_group(void *context, int thread, int64_t begin, int64_t end)
{
	Sorter *sorter = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
		sorter->items[row] = (GjSortItem){gj_record_group(true, record_at(sorter, row)), 0, row};
}

static void
list_groups(void *context, int thread, int64_t begin, int64_t end)
{
	Sorter *sorter = context;
	int64_t rank = sorter->first_cells[begin / PIECE_ROWS];

	(void) thread;
	for (int64_t i = begin; i < end; i++)
		if (starts_cell(sorter->items, i))
			sorter->groups[rank++] = sorter->items[i].key;
}

/* Groups that the build lacks share the rank after the last. */
static void
look_up_groups(void *context, int thread, int64_t begin, int64_t end)
{
	Sorter *sorter = context;
	const uint64_t *groups = sorter->groups;
	int64_t rank = 0;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		GjSortItem item = sorter->items[i];

		while (rank + 1 < sorter->group_count && groups[rank + 1] <= item.key)
			for (int64_t step = 1;
				 rank + step < sorter->group_count && groups[rank + step] <= item.key; step *= 2)
				rank += step;
		sorter->ranks[item.row] = groups[rank] == item.key ? rank : sorter->group_count;
	}
}

static bool
rank_groups(Sorter *sorter)
{
	sorter->ranks = gj_run_alloc(sorter->run, sorter->count * sizeof(uint32_t));
	if (sorter->ranks == NULL || !for_rows(sorter, PIECE_ROWS, key_by_group) || !sort_items(sorter))
		return false;
	if (sorter->groups == NULL)
	{
		sorter->group_count = count_keys(sorter);
		if (sorter->group_count == 0)
			return false;
		sorter->groups = gj_run_alloc(sorter->run, sorter->group_count * sizeof(uint64_t));
		if (sorter->groups == NULL || !for_rows(sorter, PIECE_ROWS, list_groups))
			return false;
	}
	return for_rows(sorter, PIECE_ROWS, look_up_groups);
}

static void
key_by_cell(void *context, int thread, int64_t begin, int64_t end)
{
	Sorter *sorter = context;
	const GjPlan *plan = sorter->plan;
	const GjGrid *grid = &plan->grid;
	const GjGuide *guide = sorter->guide;
	GjFormat format = sorter->join->format;
	bool locates = guide != NULL && guide->locate != NULL;
	GjPoint points[GJ_LOCATED_ROWS];
	int waiting = 0;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		const void *position = gj_record_position(sorter->join->grouped, record_at(sorter, row));
		GjSortItem item = {sorter->ranks != NULL ? sorter->ranks[row] : 0, 0, row};
		GjLength length = {1, 1};

		if (sorter->lengths != NULL)
			length = sorter->lengths[row] = gj_length(format.element, format.dims, position);
		if (locates)
			points[waiting++] = gj_point_with_length(format, position, length);
		else if (grid->dims > 0 || grid->sort_axis >= 0)
		{
			GjPoint point = gj_point_with_length(format, position, length);

			for (int i = 0; i < grid->dims; i++)
				item.key = item.key * grid->cells[i] +
						   gj_grid_cell(grid->edges[i], grid->cells[i],
										gj_point_at(format, &point, grid->axis[i]));
			if (grid->sort_axis >= 0)
				item.minor = gj_float_to_minor(
					(float) gj_image_at(gj_point_at(format, &point, grid->sort_axis),
										plan->centre[grid->sort_axis], plan->scale, GJ_WIDE_LIMIT));
		}
		sorter->items[row] = item;
		if (locates && (waiting == GJ_LOCATED_ROWS || row + 1 == end))
		{
			guide->locate(guide->context, points, sorter->items + row + 1 - waiting, waiting);
			waiting = 0;
		}
	}
}

static void
fill_order(void *context, int thread, int64_t begin, int64_t end)
{
	Sorter *sorter = context;
	GjOrder *order = sorter->order;
	int64_t cell = sorter->first_cells[begin / PIECE_ROWS];

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		GjSortItem item = sorter->items[i];

		order->records[i] = record_at(sorter, item.row);
		if (order->lengths != NULL)
			order->lengths[i] = sorter->lengths[item.row];
		if (order->along != NULL)
			order->along[i] = gj_minor_to_float(item.minor);
		if (starts_cell(sorter->items, i))
		{
			order->keys[cell] = (int64_t) item.key;
			order->starts[cell++] = i;
		}
	}
}

/* Turns sorted items into an order. */
static GjOrder *
make_order(Sorter *sorter)
{
	GjRun *run = sorter->run;
	int64_t count = sorter->count;
	GjOrder *order = gj_run_alloc(run, sizeof(GjOrder));

	if (order == NULL)
		return NULL;
	*order = (GjOrder){.count = count,
					   .cell_count = count_keys(sorter),
					   .groups = sorter->groups,
					   .group_count = sorter->group_count};
	order->records = gj_run_alloc(run, count * sizeof(char *));
	order->keys = gj_run_alloc(run, (order->cell_count + 1) * sizeof(int64_t));
	order->starts = gj_run_alloc(run, (order->cell_count + 1) * sizeof(uint32_t));
	if (sorter->lengths != NULL)
		order->lengths = gj_run_alloc(run, count * sizeof(GjLength));
	if (sorter->plan->grid.sort_axis >= 0)
		order->along = gj_run_alloc(run, count * sizeof(float));
	if (gj_run_stopped(run))
		return NULL;

	order->keys[order->cell_count] = INT64_MAX;
	order->starts[order->cell_count] = count;
	sorter->order = order;
	return for_rows(sorter, PIECE_ROWS, fill_order) ? order : NULL;
}

GjOrder *
gj_order_rows(GjRun *run, const GjJoin *join, const GjPlan *plan, const GjGuide *guide)
{
	Sorter sorter = {run, join, plan, guide, .rows = &join->build, .count = join->build.count};
	GjOrder *order = NULL;

	if (guide != NULL)
	{
		sorter.groups = guide->build->groups;
		sorter.group_count = guide->build->group_count;
		sorter.rows = &join->probe;
		sorter.picks = join->picks;
		sorter.count = gj_probe_count(join);
	}
	sorter.items = gj_run_alloc(run, sorter.count * sizeof(GjSortItem));
	sorter.first_cells = gj_run_alloc(run, (sorter.count / PIECE_ROWS + 1) * sizeof(int64_t));
	if (gj_metric_is(join->format.metric, GJ_BY_DIRECTION))
		sorter.lengths = gj_run_alloc(run, sorter.count * sizeof(GjLength));
	if (!gj_run_stopped(run) && (!join->grouped || rank_groups(&sorter)) &&
		for_rows(&sorter, gj_rows_per_piece(join), key_by_cell) && sort_items(&sorter))
		order = make_order(&sorter);
	gj_run_free(run, sorter.items);
	gj_run_free(run, sorter.first_cells);
	gj_run_free(run, sorter.ranks);
	gj_run_free(run, sorter.lengths);
	return order;
}

void
gj_order_free(GjRun *run, GjOrder *order)
{
	if (order == NULL)
		return;
	gj_run_free(run, (void *) order->records);
	gj_run_free(run, order->lengths);
	gj_run_free(run, order->along);
	gj_run_free(run, order->projected);
	gj_run_free(run, order->keys);
	gj_run_free(run, order->starts);
	gj_run_free(run, order);
}
