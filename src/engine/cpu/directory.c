/*
 * directory.c
 *		Taking a tile of probe rows down the build's tree.
 *
 * Each probe row is tested against each box on its own. In many dimensions the boxes of two tiles
 * nearly always touch, while most of their rows are still out of reach.
 */
#include "engine/cpu/directory.h"

#define MASK_WORDS (GJ_MAX_TILE_ROWS / 64)

static void
match_leaf(GjWorker *worker, const GjTileMask *mask, int64_t begin, int64_t end)
{
	uint16_t rows[GJ_MAX_TILE_ROWS];
	int count = 0;

	for (int word = 0; word < MASK_WORDS; word++)
		for (uint64_t left = mask->words[word]; left != 0; left &= left - 1)
			rows[count++] = word * 64 + __builtin_ctzll(left);
	gj_worker_match(worker, (GjPicks){rows, count}, begin, end);
}

static bool
is_empty(const GjTileMask *mask)
{
	uint64_t any = 0;

	for (int word = 0; word < MASK_WORDS; word++)
		any |= mask->words[word];
	return any == 0;
}

static void
descend(const GjTree *tree, GjWorker *worker, const GjTileMask *mask, int64_t begin, int64_t end)
{
	int64_t split = gj_tree_split(begin, end);
	int64_t bounds[3] = {begin, split, end};

	if (split == 0)
	{
		match_leaf(worker, mask, begin, end);
		return;
	}
	for (int child = 0; child < 2 && !worker->stopped; child++)
	{
		GjTileMask near = *mask;

		if (bounds[child + 1] <= worker->build_begin || bounds[child] >= worker->build_end)
			continue;
		worker->matcher->kernels.near_box(&worker->sieve, gj_tree_box(tree, split, child), &near);
		if (!is_empty(&near))
			descend(tree, worker, &near, bounds[child], bounds[child + 1]);
	}
}

void
gj_directory_match(GjWorker *worker)
{
	const GjTree *tree = &worker->matcher->index->tree;
	const GjOrder *probe = worker->matcher->orders.probe;
	const GjOrder *build = worker->matcher->orders.build;
	const GjTile *tile = &worker->sieve.tile;
	int64_t group = 0;

	for (int64_t cell = gj_order_cell(probe, tile->first), row = 0; row < tile->count; cell++)
	{
		GjTileMask mask = {{0}};

		for (; row < tile->count && tile->first + row < probe->starts[cell + 1]; row++)
			mask.words[row / 64] |= (uint64_t) 1 << row % 64;
		group = gj_order_seek(build, group, probe->keys[cell]);
		if (build->keys[group] == probe->keys[cell])
			descend(tree, worker, &mask, build->starts[group], build->starts[group + 1]);
	}
}
