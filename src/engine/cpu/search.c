/*
 * search.c
 *		Taking one probe row down the tree, the nearer child first.
 *
 * For a small k the search narrows by the filter's own sums, and leaves for the recheck only the
 * rows that their rounding cannot tell from the k smallest. Where that does not narrow it enough,
 * the rows so far are rechecked, and the heap narrows it.
 */
#include "engine/cpu/search.h"

#define SMALL_K 32
#define MAX_HELD 96

/* A child has under 2^i rows if its parent splits at a multiple of 2^i. */
#define MAX_DEPTH 34

typedef struct Search
{
	GjWorker *worker;
	int place; /* in the tile */
	const char *record;
	int64_t itself; /* the row, if the build has it and it alone is unrelated, or else -1 */
	bool keyed;     /* otherwise, the keys have to be read */
	double length;
	double limit; /* a row with a larger sum is surely not among the nearest */

	int k;                    /* or 0 if it is not small */
	double smallest[SMALL_K]; /* ascending */

	/* The rows that were within the limit of their time. */
	int held;
	GjSum sums[MAX_HELD + GJ_LEAF_ROWS];
} Search;

typedef struct Branch
{
	GjNode node;
	double sum;
} Branch;

/* Passes the held rows on to the recheck. */
static void
release(Search *search)
{
	GjSieve *sieve = &search->worker->sieve;
	uint32_t probe = sieve->tile.first + search->place;

	for (int i = 0; i < search->held; i++)
	{
		sieve->doubts[sieve->doubt_count] = (GjDoubt){probe, search->sums[i].row};
		sieve->doubt_count += search->sums[i].sum <= search->limit;
	}
	search->held = 0;
}

static inline double
smaller(double a, double b)
{
	return a < b ? a : b;
}

static inline void
insert(double *smallest, int k, double sum)
{
	for (int i = 0; i < k; i++)
	{
		double old = smallest[i];

		smallest[i] = smaller(old, sum);
		sum = old > sum ? old : sum;
	}
}

static void
visit_leaf(Search *search, GjNode leaf)
{
	GjWorker *worker = search->worker;
	const GjMatcher *matcher = worker->matcher;
	const GjFrame *frame = &matcher->frame;
	const char **builds = matcher->orders.build->records;
	GjSum *sums = search->sums + search->held;
	int count = matcher->kernels.sums(&worker->sieve, search->place, search->limit, leaf.begin,
									  leaf.end, sums);
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (sums[i].row != search->itself &&
			(!search->keyed ||
			 gj_records_related(frame->join, search->record, builds[sums[i].row])))
		{
			__builtin_prefetch(builds[sums[i].row]);
			insert(search->smallest, search->k, sums[i].sum);
			sums[kept++] = sums[i];
		}
	search->held += kept;
	if (kept > 0 && search->k > 0)
		search->limit =
			smaller(search->limit,
					gj_frame_tie_sum(frame, search->smallest[search->k - 1], search->length));
	if (search->held > MAX_HELD)
	{
		release(search);
		worker->sieve.settle(&worker->sieve);
		search->limit =
			smaller(search->limit, gj_tile_limit(frame, &worker->sieve.tile, search->place));
	}
	worker->candidates += leaf.end - leaf.begin;
	gj_worker_spend(worker, (leaf.end - leaf.begin) * (frame->axes + 32));
}

/* The sum for a box is at most that for any row in it, but for roundings that the limit covers. */
GJ_INLINE void
descend_as(GjNorm norm, int axes, Search *search, const double *image, GjNode root)
{
	GjTree tree = search->worker->matcher->index->tree;
	Branch waiting[MAX_DEPTH];

	tree.axes = axes;
	waiting[0] = (Branch){root, 0};
	for (int depth = 1; depth > 0 && !search->worker->stopped;)
	{
		Branch branch = waiting[--depth];

		while (branch.sum <= search->limit)
		{
			int64_t split = gj_tree_split(&tree, branch.node);
			Branch low = {{branch.node.begin, split}, 0};
			Branch high = {{split, branch.node.end}, 0};

			if (split == 0)
			{
				visit_leaf(search, branch.node);
				break;
			}
			low.sum = gj_tree_gap(&tree, norm, split, 0, image);
			high.sum = gj_tree_gap(&tree, norm, split, 1, image);
			if (low.sum <= high.sum)
			{
				branch = low;
				waiting[depth++] = high;
			}
			else
			{
				branch = high;
				waiting[depth++] = low;
			}
		}
	}
}

void
gj_search_nearest(GjWorker *worker, GjPicks picks, GjNode group)
{
	const GjFrame *frame = &worker->matcher->frame;
	const GjTile *tile = &worker->sieve.tile;
	double image[GJ_MAX_DIRECTORY_DIMS];
	GjOrders orders = worker->matcher->orders;
	bool self = orders.probe == orders.build && frame->join->key_offset == 0 &&
				frame->join->relation == GJ_RELATION_DIFFERENT;
	Search search;

	search.keyed = !self && frame->join->relation != GJ_RELATION_ANY;
	search.worker = worker;
	search.k = frame->join->k <= SMALL_K ? (int) frame->join->k : 0;
	search.held = 0;
	for (int i = 0; i < picks.count; i++)
	{
		search.place = picks.rows[i];
		search.record = orders.probe->records[tile->first + search.place];
		search.itself = self ? tile->first + search.place : -1;
		search.length = gj_tile_length(frame, tile, search.place);
		search.limit = gj_tile_limit(frame, tile, search.place);
		for (int j = 0; j < search.k; j++)
			search.smallest[j] = INFINITY;
		gj_tile_box_axes(frame, tile, search.place, image);

		if (frame->norm == GJ_NORM_L2 && frame->box_axes == 2)
			descend_as(GJ_NORM_L2, 2, &search, image, group);
		else if (frame->norm == GJ_NORM_L2 && frame->box_axes == 3)
			descend_as(GJ_NORM_L2, 3, &search, image, group);
		else if (frame->norm == GJ_NORM_L2)
			descend_as(GJ_NORM_L2, frame->box_axes, &search, image, group);
		else
			descend_as(frame->norm, frame->box_axes, &search, image, group);
		release(&search);
		if (worker->sieve.doubt_count >= GJ_ENOUGH_DOUBTS)
			gj_worker_recheck(worker);
	}
}
