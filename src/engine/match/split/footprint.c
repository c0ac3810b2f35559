/*
 * footprint.c
 *		Adds up what cuda/ allocates.
 *
 * Only speed depends on these figures: a join that outgrows them is done again in smaller blocks.
 */
#include "engine/match/split/footprint.h"

/* Ids, orders, sort keys, cells, tasks, constants and counts. */
#define ROW_BYTES 160
#define GROUP_BYTES 24

/* Edges, axes, tallies, and the bookmarks of the grid's warps. */
#define SMALL_BYTES (64 << 10)
#define WARP_BYTES 96
#define MOST_WARPS 16384

#define TILE_ROWS GJ_ESTIMATED_TILE_ROWS
#define RUN_ROWS (32 * TILE_ROWS)
#define GRID_CANDIDATES 4096
#define LANES 3
#define ITEM_BYTES 12
#define MOST_ITEMS (1 << 20)

static double
round_up(double value, double step)
{
	return ceil(value / step) * step;
}

static double
image_bytes(GjFormat format, GjFilter filter)
{
	double dims = gj_space_dims(format);

	if (format.element == GJ_ELEMENT_BIT)
		return (double) gj_position_bytes(format.element, format.dims);
	if (filter == GJ_FILTER_PRODUCT)
		return 2 * round_up(dims, dims > 64 ? 64 : 16);
	return (filter == GJ_FILTER_DOUBLE ? 8 : 4) * round_up(dims, 8);
}

/* The least with which the pipeline makes progress. It takes more if there is room. */
static double
buffer_bytes(const GjJoin *join, bool tiles, double builds, double probes)
{
	double lanes = join->kind == GJ_JOB_NEAREST ? 1 : LANES;
	double copies = join->symmetric && join->relation == GJ_RELATION_DIFFERENT ? 2 : 1;
	double candidate = 8 + (join->kind == GJ_JOB_COUNTS ? 0 : copies * sizeof(GjMatch));
	double items = fmin(ceil(probes / TILE_ROWS) * ceil(builds / RUN_ROWS), MOST_ITEMS);

	if (!tiles)
		return lanes * GRID_CANDIDATES * candidate + fmin(probes, MOST_WARPS) * WARP_BYTES;
	return lanes * (TILE_ROWS * fmin(round_up(builds, TILE_ROWS), RUN_ROWS) * candidate +
					items * ITEM_BYTES);
}

double
gj_footprint(const GjJoin *join, GjChoice choice, double builds, double probes)
{
	bool nearest = join->kind == GJ_JOB_NEAREST;
	bool grid = choice.method == GJ_METHOD_GRID;

	/* A kNN grid has a directory beside it. */
	double image = image_bytes(join->format, choice.filter) * (nearest && grid ? 2 : 1);
	double row = (double) join->stride + image + ROW_BYTES + (join->grouped ? GROUP_BYTES : 0);
	double staging = fmin(fmax(builds, probes) * (double) join->stride, GJ_BUFFER_BYTES);
	double bytes = (builds + probes) * row + 2 * TILE_ROWS * image + staging + SMALL_BYTES +
				   buffer_bytes(join, nearest || !grid, builds, probes > 0 ? probes : builds);

	/* The nearest take as many rows at a time as fit in a quarter of what is left. */
	return nearest ? bytes * 1.25 + 4 * fmin((double) join->k, builds) * sizeof(GjNeighbor) : bytes;
}
