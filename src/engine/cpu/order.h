/*
 * order.h
 *		The rows of a join, sorted by group, by grid cell, and along one more axis.
 *
 * The records stay where they are. From here on a row is known by its sorted index. With a
 * grid of no dimensions, each group is one cell.
 */
#ifndef GPUJOIN_ENGINE_CPU_ORDER_H
#define GPUJOIN_ENGINE_CPU_ORDER_H

#include "engine/cpu/sort.h"
#include "engine/join/condition.h"
#include "engine/runtime/run.h"

typedef struct GjOrder
{
	int64_t count;
	const char **records;
	GjLength *lengths; /* under cosine, else NULL */
	float *along;      /* the image on the grid's sort axis, or NULL */
	double *images;    /* unrounded, if making a tree left them and the panels are yet to be made */

	/* Under a projection: the axes of each row, and in the same memory the length of its image. */
	float *projected;
	float *image_lengths;

	/* The cells that hold rows. A key is the group's rank, then the cell on each axis in turn. */
	int64_t cell_count;
	int64_t *keys;    /* ascending, followed by INT64_MAX */
	uint32_t *starts; /* each cell's first row, followed by count */

	/* Of a grouped build: the codes, ascending. A group's rank is its index here. */
	uint64_t *groups;
	int64_t group_count;
} GjOrder;

typedef struct GjOrders
{
	GjOrder *build;
	GjOrder *probe; /* build itself, if the rows are the same */
} GjOrders;

/* The most rows in one call of a guide's locate(). */
#define GJ_LOCATED_ROWS 16

/* What is needed to sort probe rows to suit the build's order. */
typedef struct GjGuide
{
	const GjOrder *build;

	/* If set, gives items their minor in place of a sort axis. Their key is the group's rank. */
	void (*locate)(const void *context, const GjPoint *points, GjSortItem *items, int count);
	const void *context;
} GjGuide;

/* Orders the join's build or, given a guide, its probe. NULL if the run was stopped. */
extern GjOrder *gj_order_rows(GjRun *run, const GjJoin *join, const GjPlan *plan,
							  const GjGuide *guide);

/* Frees a probe's order, which may be NULL. */
extern void gj_order_free(GjRun *run, GjOrder *order);

/* The first cell, from the given one on, whose key is at least key. Quickest when it is near. */
static inline int64_t
gj_order_seek(const GjOrder *order, int64_t cell, int64_t key)
{
	int64_t step = 1;

	if (order->keys[cell] >= key)
		return cell;
	for (; cell + step < order->cell_count && order->keys[cell + step] < key; step *= 2)
		cell += step;
	while ((step /= 2) > 0)
		if (cell + step < order->cell_count && order->keys[cell + step] < key)
			cell += step;
	return cell + 1;
}

/* The cell that holds a row. */
static inline int64_t
gj_order_cell(const GjOrder *order, int64_t row)
{
	int64_t cell = 0;

	for (int64_t left = order->cell_count; left > 1; left -= left / 2)
		cell += order->starts[cell + left / 2] <= row ? left / 2 : 0;
	return cell;
}

GJ_INLINE GjPoint
gj_order_point(const GjOrder *order, GjFormat format, bool grouped, int64_t row)
{
	return gj_point_with_length(format, gj_record_position(grouped, order->records[row]),
								order->lengths != NULL ? order->lengths[row] : (GjLength){1, 1});
}

/* The rows that a thread takes at a time, in a parallel loop that reads whole records. */
static inline int64_t
gj_rows_per_piece(const GjJoin *join)
{
	return (1 << 18) / (int64_t) (join->stride + 16) + 1;
}

static inline int64_t
gj_probe_count(const GjJoin *join)
{
	return join->picks != NULL ? join->pick_count : join->probe.count;
}

static inline int64_t
gj_least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t
gj_most(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

#endif
