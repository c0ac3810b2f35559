/*
 * occupancy.c
 *		Marking and testing the cells, of which those at the border go on for ever.
 */
#include "engine/shapes/occupancy.h"

#include <string.h>

#define SIDE_CELLS 1024
#define WORD_CELLS 64

/* The marking is given up once the boxes have covered this many cells, counting each anew. */
#define MOST_MARKS (SIDE_CELLS * SIDE_CELLS / 2)

struct GjOccupancy
{
	double low[2];
	double scale[2];
	uint64_t words[SIDE_CELLS][SIDE_CELLS / WORD_CELLS];
};

/* It never falls as the coordinate grows, so two ranges that meet have a cell in common. */
static inline int
cell_of(const GjOccupancy *occupancy, int axis, double coordinate)
{
	double cell = (coordinate - occupancy->low[axis]) * occupancy->scale[axis];

	return cell > 0 ? cell < SIDE_CELLS - 1 ? (int) cell : SIDE_CELLS - 1 : 0;
}

/* Marks the cells within reach of a box, and returns their number. */
static int64_t
mark_box(GjOccupancy *occupancy, const GjBox *box, double reach)
{
	int first[2];
	int last[2];

	for (int axis = 0; axis < 2; axis++)
	{
		double low = box->low[axis] - reach;
		double high = box->high[axis] + reach;

		/* A point is tested by the low corner of its box, which has been rounded down. */
		first[axis] = cell_of(occupancy, axis, low - fabs(low) * 0x1p-20 - 4 * FLT_MIN);
		last[axis] = cell_of(occupancy, axis, high);
	}
	for (int y = first[1]; y <= last[1]; y++)
		for (int x = first[0]; x <= last[0]; x++)
			occupancy->words[y][x / WORD_CELLS] |= (uint64_t) 1 << x % WORD_CELLS;
	return (int64_t) (last[0] - first[0] + 1) * (last[1] - first[1] + 1);
}

GjOccupancy *
gj_occupancy_make(GjRun *run, const GjBox *boxes, int64_t count, double reach)
{
	GjOccupancy *occupancy;
	GjBox all = boxes[0];
	int64_t marks = 0;

	if (count > MOST_MARKS || !(reach < GJ_BOX_LIMIT) ||
		(occupancy = gj_run_alloc(run, sizeof(GjOccupancy))) == NULL)
		return NULL;
	for (int64_t i = 1; i < count; i++)
		gj_box_widen(&all, &boxes[i]);
	memset(occupancy->words, 0, sizeof(occupancy->words));

	/* The border stays empty, for the points that lie beyond all boxes. */
	for (int axis = 0; axis < 2; axis++)
	{
		double side = (double) all.high[axis] - all.low[axis] + 2 * reach + FLT_MIN;

		occupancy->low[axis] = all.low[axis] - reach - side / 100;
		occupancy->scale[axis] = SIDE_CELLS / (1.02 * side);
	}
	for (int64_t i = 0; i < count && marks <= MOST_MARKS; i++)
		marks += mark_box(occupancy, &boxes[i], reach);
	if (marks <= MOST_MARKS)
		return occupancy;
	gj_run_free(run, occupancy);
	return NULL;
}

bool
gj_occupancy_has(const GjOccupancy *occupancy, const GjBox *point)
{
	int x = cell_of(occupancy, 0, point->low[0]);

	return occupancy->words[cell_of(occupancy, 1, point->low[1])][x / WORD_CELLS] >>
			   x % WORD_CELLS &
		   1;
}
