/*
 * directory.c
 *		The directory method: takes a tile of probe rows down the tree of build rows (tree.h).
 *
 * Each probe row is tested against each box on its own. In many dimensions the boxes of two tiles
 * nearly always touch, while most of their rows are still too far away.
 *
 * In a kNN join, each row first meets its home, a node close to it that can fill its heap. The
 * descent then starts with a radius for every row.
 */
#include "engine/cpu/method.h"

#define MASK_WORDS (GJ_MAX_TILE_ROWS / 64)

typedef struct Descent
{
	GjWorker *worker;
	const GjTree *tree;

	/* These two are NULL unless the join is kNN. */
	const GjNode *homes; /* by row of the tile */
	const double *guide; /* the child that is nearer to this image comes first */
} Descent;

/* Builds the tree, if the plan has axes for one. */
bool
gj_directory_build(GjRun *run, GjCpuIndex *index)
{
	return index->frame.box_axes == 0 ||
		   gj_tree_build(run, &index->frame, index->order, &index->tree);
}

static void
match_leaf(const Descent *descent, const GjTileMask *mask, GjNode leaf)
{
	uint16_t rows[GJ_MAX_TILE_ROWS];
	int count = 0;

	for (int word = 0; word < MASK_WORDS; word++)
		for (uint64_t left = mask->words[word]; left != 0; left &= left - 1)
		{
			int tile_index = rows[count] = word * 64 + __builtin_ctzll(left);

			count += descent->homes == NULL || leaf.begin < descent->homes[tile_index].begin ||
					 leaf.begin >= descent->homes[tile_index].end;
		}
	if (count > 0)
		gj_worker_match(descent->worker, (GjPicks){rows, count}, leaf.begin, leaf.end);
}

static GjTileMask
mask_of(GjPicks picks)
{
	GjTileMask mask = {{0}};

	for (int i = 0; i < picks.count; i++)
		mask.words[picks.rows[i] / 64] |= (uint64_t) 1 << picks.rows[i] % 64;
	return mask;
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
descend(const Descent *descent, const GjTileMask *mask, GjNode node)
{
	GjWorker *worker = descent->worker;
	int64_t split = gj_tree_split(descent->tree, node);
	int first;

	if (split == 0)
	{
		match_leaf(descent, mask, node);
		return;
	}
	first = descent->guide != NULL && gj_tree_nearer(descent->tree, split, descent->guide);
	for (int turn = 0; turn < 2 && !worker->stopped; turn++)
	{
		GjNode child = gj_tree_child(descent->tree, node, first ^ turn);
		GjTileMask near = *mask;

		if (child.end <= worker->build_begin || child.begin >= worker->build_end)
			continue;
		worker->cpu_probe->kernels.near_box(&worker->sieve,
											gj_tree_box(descent->tree, split, first ^ turn), &near);
		if (!is_empty(&near))
			descend(descent, &near, child);
	}
}

void
gj_directory_probe(GjWorker *worker)
{
	const GjOrder *probe = worker->cpu_probe->orders.probe;
	const GjTile *tile = &worker->sieve.tile;
	Descent descent = {worker, &worker->cpu_probe->index->tree, NULL, NULL};

	for (int64_t cell = gj_order_cell(probe, tile->first);
		 probe->starts[cell] < tile->first + tile->count; cell++)
	{
		GjTileMask mask = mask_of(gj_worker_pick_cell(worker, cell));

		descend(&descent, &mask, gj_tree_root(worker->cpu_probe->orders.build, probe->keys[cell]));
	}
}

void
gj_directory_nearest(GjWorker *worker, GjPicks picks, GjNode group)
{
	const GjFrame *frame = &worker->cpu_probe->frame;
	GjNode homes[GJ_MAX_TILE_ROWS];
	double image[GJ_MAX_DIRECTORY_DIMS];
	Descent descent = {worker, &worker->cpu_probe->index->tree, homes, image};
	GjTileMask mask;

	for (int i = 0; i < picks.count; i++)
	{
		GjWalker walker = {group};

		gj_tile_box_axes(frame, &worker->sieve.tile, picks.rows[i], walker.image);
		gj_tree_walk_home(descent.tree, &walker, 1, 2 * frame->join->k);
		homes[picks.rows[i]] = walker.node;
	}
	for (int i = 0, next; i < picks.count; i = next)
	{
		GjNode home = homes[picks.rows[i]];

		for (next = i + 1; next < picks.count && homes[picks.rows[next]].begin == home.begin &&
						   homes[picks.rows[next]].end == home.end;)
			next++;
		gj_worker_match(worker, (GjPicks){picks.rows + i, next - i}, home.begin, home.end);
	}
	if (gj_tree_split(descent.tree, group) == 0)
		return;
	worker->sieve.settle(&worker->sieve);
	gj_tile_box_axes(frame, &worker->sieve.tile, picks.rows[picks.count / 2], image);
	mask = mask_of(picks);
	descend(&descent, &mask, group);
}
