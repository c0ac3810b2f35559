/*
 * index.c
 *		Cutting sprawling shapes into pieces, and building the tree over rows and pieces.
 */
#include "engine/shapes/index.h"

#include "engine/geometry/pieces.h"
#include "engine/geometry/verdict.h"
#include "engine/runtime/parallel.h"

#define ROWS_PER_PIECE 4096

/* Fewer probe rows do not repay a bitmap. */
#define LEAST_SIFTED_ROWS 1000

typedef struct Building
{
	GjShapeIndex *index;
	int64_t *starts; /* each row's number of entries, and then the first of them */
	GjBox *boxes;
	uint32_t *rows;
	GjSortItem *items;
} Building;

/* The number of a shape's entries. */
static uint32_t
count_entries(const GjBoxSpace *space, const GjShape *shape)
{
	uint32_t pieces = 0;
	double area = 0;

	if (shape == NULL)
		return 1;
	for (const GjPart *part = shape->parts; part < shape->parts + shape->part_count; part++)
		for (uint32_t piece = 0; piece < gj_pieces_of_part(part); piece++, pieces++)
		{
			GjBox box = gj_box_of_piece(space, part, piece);

			area += gj_area_of(&box);
		}
	return gj_shape_sprawls(shape, area) ? pieces : 1;
}

static void
count_rows(void *context, int thread, int64_t begin, int64_t end)
{
	const Building *building = context;
	const GjLayer *layer = &building->index->layer;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
		building->starts[row] =
			count_entries(&layer->space, gj_layer_own_shape(layer, gj_layer_record(layer, row)));
}

/* Turns the counts into starts, numbers the shapes in pieces, and returns the number of entries. */
static int64_t
add_up_entries(const Building *building)
{
	GjShapeIndex *index = building->index;
	const GjLayer *layer = &index->layer;
	int64_t total = 0;

	for (int64_t row = 0; row < layer->count; row++)
	{
		int64_t entries = building->starts[row];

		/* Once the numbers of entries would run out, shapes stay whole. */
		if (entries > 1 && total + entries + layer->count - row < UINT32_MAX)
			gj_layer_own_shape(layer, gj_layer_record(layer, row))->split = ++index->splits;
		else
			entries = 1;
		building->starts[row] = total;
		total += entries;
	}
	return total;
}

static void
add_entry(const Building *building, int64_t entry, int64_t row, GjBox box)
{
	building->boxes[entry] = box;
	building->rows[entry] = (uint32_t) row;
	building->items[entry] =
		(GjSortItem){gj_key_of_box(&building->index->layer.frame, &box), 0, entry};
}

static void
list_entries(void *context, int thread, int64_t begin, int64_t end)
{
	const Building *building = context;
	const GjLayer *layer = &building->index->layer;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		GjPointShape point;
		const GjShape *shape = gj_layer_shape(layer, gj_layer_record(layer, row), &point);
		int64_t entry = building->starts[row];

		if (shape->split == 0)
			add_entry(building, entry, row, shape->box);
		for (uint32_t i = 0; shape->split != 0 && i < shape->part_count; i++)
			for (uint32_t piece = 0; piece < gj_pieces_of_part(&shape->parts[i]); piece++)
				add_entry(building, entry++, row,
						  gj_box_of_piece(&layer->space, &shape->parts[i], piece));
	}
}

static int64_t
group_of_entry(const void *context, uint32_t entry)
{
	const Building *building = context;

	return gj_record_group(true, gj_layer_record(&building->index->layer, building->rows[entry]));
}

static void
place_entries(void *context, int thread, int64_t begin, int64_t end)
{
	const Building *building = context;
	GjShapeIndex *index = building->index;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		uint32_t entry = building->items[i].row;

		index->rows[i] = building->rows[entry];
		gj_box_tree_set(index->tree, index->layer.space.axes, i, &building->boxes[entry]);
	}
}

static void
place_points(void *context, int thread, int64_t begin, int64_t end)
{
	GjShapeIndex *index = context;
	const GjLayer *layer = &index->layer;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		GjPointShape point;

		index->rows[row] = row;
		gj_box_tree_set(index->tree, layer->space.axes, row,
						&gj_layer_shape(layer, gj_layer_record(layer, row), &point)->box);
	}
}

static void
allocate_tree(GjRun *run, GjShapeIndex *index, int64_t entries)
{
	size_t lanes = gj_box_tree_lanes(entries, index->layer.space.axes);

	index->rows = gj_run_alloc(run, entries * sizeof(uint32_t));
	index->tree = (GjBoxTree){gj_run_alloc(run, lanes * sizeof(GjLanes)), entries};
}

/* A layer of points is in the order of its entries already. */
static bool
fill_with_points(GjRun *run, const GjJoin *join, GjShapeIndex *index)
{
	allocate_tree(run, index, index->layer.count);
	return gj_parallel_for(run, join->threads, index->layer.count, ROWS_PER_PIECE, place_points,
						   index);
}

static bool
fill_with_shapes(GjRun *run, const GjJoin *join, Building *building)
{
	GjShapeIndex *index = building->index;
	const GjLayer *layer = &index->layer;
	int64_t entries;

	if ((building->starts = gj_run_alloc(run, layer->count * sizeof(int64_t))) == NULL ||
		!gj_parallel_for(run, join->threads, layer->count, ROWS_PER_PIECE, count_rows, building))
		return false;
	entries = add_up_entries(building);
	building->boxes = gj_run_alloc(run, entries * sizeof(GjBox));
	building->rows = gj_run_alloc(run, entries * sizeof(uint32_t));
	building->items = gj_run_alloc(run, entries * sizeof(GjSortItem));
	allocate_tree(run, index, entries);
	return gj_parallel_for(run, join->threads, layer->count, ROWS_PER_PIECE, list_entries,
						   building) &&
		   gj_sort_in_groups(run, join, building->items, entries, group_of_entry, building) &&
		   gj_parallel_for(run, join->threads, entries, ROWS_PER_PIECE, place_entries, building);
}

/* Only a join for pairs can leave a probe row out, and only one eps can be marked. */
static void
mark_occupancy(GjRun *run, const GjJoin *join, const Building *building)
{
	GjShapeIndex *index = building->index;
	GjShapeProbe point = {
		.join = join, .space = &index->layer.space, .shape = &(GjShape){0}, .eps = join->eps};

	if (join->kind == GJ_JOB_PAIRS && join->radius_offset == 0 && point.space->axes == 2 &&
		join->expected_probe_rows >= LEAST_SIFTED_ROWS)
		index->occupancy =
			gj_occupancy_make(run, building->boxes, index->tree.items,
							  sqrtf(gj_probe_gap_limit(&point, index->layer.largest_size)));
}

GjShapeIndex *
gj_shapes_build(GjRun *run, const GjJoin *join)
{
	Building building = {gj_run_alloc(run, sizeof(GjShapeIndex))};
	bool built;

	if (building.index == NULL)
		return NULL;
	*building.index = (GjShapeIndex){0};
	gj_run_phase(run, GJ_PHASE_BUILD);
	built = gj_layer_make(run, join, (GjChosenRows){&join->build, NULL, join->build.count}, NULL,
						  &building.index->layer) &&
			(building.index->layer.largest_size > 0 ? fill_with_shapes(run, join, &building)
													: fill_with_points(run, join, building.index));
	if (built)
		gj_box_tree_finish(building.index->tree, building.index->layer.space.axes);
	if (built && building.boxes != NULL)
		mark_occupancy(run, join, &building);
	gj_run_free(run, building.starts);
	gj_run_free(run, building.boxes);
	gj_run_free(run, building.rows);
	gj_run_free(run, building.items);
	return gj_run_stopped(run) ? NULL : building.index;
}

/* The number of entries whose groups come before a group, or with inclusive not after it. */
static uint32_t
entries_before(const GjShapeIndex *index, uint64_t group, bool inclusive)
{
	uint32_t low = 0;
	uint32_t high = index->tree.items;

	while (low < high)
	{
		uint32_t middle = low + (high - low) / 2;
		uint64_t own = gj_record_group(true, gj_layer_record(&index->layer, index->rows[middle]));

		if (own < group || (inclusive && own == group))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
gj_shape_index_group(const GjShapeIndex *index, int64_t group, uint32_t *first, uint32_t *last)
{
	uint32_t end = index->layer.grouped ? entries_before(index, group, true) : index->tree.items;

	*first = index->layer.grouped ? entries_before(index, group, false) : 0;
	*last = end - 1;
	return *first < end;
}
