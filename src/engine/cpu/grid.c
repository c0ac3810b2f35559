/*
 * grid.c
 *		The grid method: walks the build cells around each probe cell.
 *
 * Probe cells come in the order of their keys, so the keys that each line of the stencil looks for
 * only grow, and a cursor for each line takes the place of a search.
 */
#include "engine/cpu/grid.h"

#include <assert.h>

#include "engine/cpu/method.h"

static_assert(GJ_MAX_GRID_DIMS <= 6, "GJ_MAX_GRID_LINES is too small");

/* Filtering this many build rows costs about as much as narrowing them along the sort axis. */
#define NARROW_FROM_ROWS 48

/* Probe rows share one window along the sort axis at least this many at a time. */
#define MIN_WINDOW_ROWS 8

void
gj_stencil_init(GjStencil *stencil, const GjGrid *grid, bool symmetric)
{
	int combinations = 1;

	assert(grid->dims <= GJ_MAX_GRID_DIMS);
	stencil->grid = grid;
	stencil->line_count = 0;
	for (int i = 0; i + 1 < grid->dims; i++)
		combinations *= 3;
	for (int combination = 0; combination < combinations; combination++)
	{
		GjGridLine line = {0, 0};
		int64_t stride = 1;
		int rest = combination;

		for (int i = grid->dims - 2; i >= 0; i--, rest /= 3)
		{
			stride *= grid->cells[i + 1];
			line.offset += (rest % 3 - 1) * stride;
			line.steps |= (rest % 3 == 0 ? 1u : rest % 3 == 2 ? 2u : 0u) << 2 * i;
		}

		/* LID-UNICOMP: of two cells, the one with the smaller key does the work. */
		if (!symmetric || line.offset >= 0)
			stencil->lines[stencil->line_count++] = line;
	}
}

/* The steps that would lead from a cell out of the grid. */
static uint32_t
barred_steps(const GjGrid *grid, int64_t key)
{
	uint32_t barred = 0;

	for (int i = grid->dims - 1; i >= 0; i--)
	{
		int64_t cell = key % grid->cells[i];

		key /= grid->cells[i];
		barred |= ((cell == 0 ? 1u : 0u) | (cell == grid->cells[i] - 1 ? 2u : 0u)) << 2 * i;
	}
	return barred;
}

/* The first of rows begin to end whose coordinate on the sort axis is above value, or else end. */
static int64_t
first_past(const float *along, int64_t begin, int64_t end, double value)
{
	int64_t left = end - begin;

	for (; left > 1; left -= left / 2)
		begin += along[begin + left / 2 - 1] <= value ? left / 2 : 0;
	return begin + (left == 1 && along[begin] <= value);
}

/* A build row further than this on the sort axis from a probe row at value is surely no match. */
static double
window_radius(const GjWorker *worker, float value)
{
	return gj_gap_out_above(worker->cpu_probe->frame.outer_radius, fabsf(value), 1, GJ_FLOAT_UNIT);
}

/* SORTIDU: matches probe rows of one cell with the part of a build cell that is near enough. */
static void
match_windows(GjWorker *worker, int64_t probe, int64_t probe_end, int64_t begin, int64_t end)
{
	const float *probes = worker->cpu_probe->orders.probe->along;
	const float *builds = worker->cpu_probe->orders.build->along;

	while (probe < probe_end)
	{
		double radius = window_radius(worker, probes[probe]);
		int64_t stop = gj_least(probe + MIN_WINDOW_ROWS, probe_end);
		float last;

		/* More rows to a window save work for as long as they hardly widen it. */
		while (stop < probe_end && probes[stop] - probes[probe] < radius / 4)
			stop = gj_least(stop + MIN_WINDOW_ROWS, probe_end);
		last = probes[stop - 1];
		begin = first_past(builds, begin, end, probes[probe] - radius * (1 + GJ_FLOAT_UNIT));
		gj_worker_match(worker, gj_worker_pick_run(worker, probe, stop), begin,
						first_past(builds, begin, end, last + window_radius(worker, last)));
		probe = stop;
	}
}

/* Matches probe rows of one cell with some consecutive build cells. */
static void
match_cells(GjWorker *worker, int64_t probe, int64_t probe_end, int64_t cell, int64_t end_cell)
{
	const GjOrder *build = worker->cpu_probe->orders.build;
	GjPicks picks = gj_worker_pick_run(worker, probe, probe_end);
	int64_t begin = build->starts[cell];

	for (; build->along != NULL && cell < end_cell; cell++)
		if (build->starts[cell + 1] - build->starts[cell] >= NARROW_FROM_ROWS)
		{
			gj_worker_match(worker, picks, begin, build->starts[cell]);
			begin = build->starts[cell + 1];
			match_windows(worker, probe, probe_end, build->starts[cell], begin);
		}
	gj_worker_match(worker, picks, begin, build->starts[end_cell]);
}

void
gj_grid_probe(GjWorker *worker)
{
	const GjStencil *stencil = worker->cpu_probe->stencil;
	const GjOrder *probe = worker->cpu_probe->orders.probe;
	const GjOrder *build = worker->cpu_probe->orders.build;
	const GjTile *tile = &worker->sieve.tile;
	int dims = stencil->grid->dims;
	int64_t tile_end = tile->first + tile->count;
	int64_t cursors[GJ_MAX_GRID_LINES];

	memset(cursors, 0, stencil->line_count * sizeof(int64_t));
	for (int64_t cell = gj_order_cell(probe, tile->first);
		 probe->starts[cell] < tile_end && !worker->stopped; cell++)
	{
		int64_t key = probe->keys[cell];
		uint32_t barred = barred_steps(stencil->grid, key);
		uint32_t last_barred = dims > 0 ? barred >> 2 * (dims - 1) : 3;

		for (int i = 0; i < stencil->line_count; i++)
		{
			int64_t middle = key + stencil->lines[i].offset;
			int64_t low = middle - !(last_barred & 1);
			int64_t high = middle + !(last_barred & 2);
			int64_t end_cell;

			if (stencil->lines[i].steps & barred)
				continue;
			cursors[i] =
				gj_order_seek(build, cursors[i], worker->sieve.triangle ? gj_most(low, key) : low);
			for (end_cell = cursors[i]; build->keys[end_cell] <= high;)
				end_cell++;
			if (end_cell > cursors[i])
				match_cells(worker, gj_most(probe->starts[cell], tile->first),
							gj_least(probe->starts[cell + 1], tile_end), cursors[i], end_cell);
		}
	}
}

void
gj_grid_nearest(GjWorker *worker, GjPicks picks, GjNode group)
{
	worker->cpu_probe->kernels.search(worker, picks, group);
}
