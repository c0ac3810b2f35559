/*
 * search.h
 *		Taking a packet of probe rows down the tree, one row to each lane of a vector of REAL.
 *
 * kernel_set.h includes this after filter.h, once for each type. Rows that are next in the order
 * are close together, so they want much the same leaves. A lane that has no part in a node or a
 * pair has a sum of NaN there.
 *
 * For a small k the search narrows by the filter's own sums, and leaves for the recheck only the
 * rows that their rounding cannot tell from the k smallest. Where that does not narrow it enough,
 * the rows so far are rechecked, and the heaps narrow it.
 */
#include "engine/cpu/worker.h"

#define Packet NAMED(Packet)
#define Branch NAMED(Branch)

#define SMALL_K 32
#define MAX_HELD 128
#define BLOCK_ROWS 4

/* A child has under 2^i rows if its parent splits at a multiple of 2^i. Two may wait at each. */
#define MAX_WAITING (2 * 34)

typedef struct Packet
{
	GjWorker *worker;
	int place; /* of the first lane's row, in the tile */
	int count;
	Wholes itself; /* the row, if the build has it and it alone is unrelated, or else -1 */
	bool keyed;    /* otherwise, the keys have to be read */
	Wholes wanted; /* how many more rows a lane has to meet before it has a radius */
	Reals limit;   /* a row with a larger sum is surely not among the nearest */

	int k;                   /* or 0 if it is not small */
	Reals smallest[SMALL_K]; /* ascending */
	GjTieBound ties;
	Reals slack;

	/* The rows that were within some lane's limit of their time. */
	int held;
	uint32_t rows[MAX_HELD + GJ_LEAF_ROWS + 1];
	Reals sums[MAX_HELD + GJ_LEAF_ROWS + 1];
} Packet;

typedef struct Branch
{
	Reals sum;
	GjNode node;
} Branch;

KERNEL_INLINE Reals
NAMED(only)(Wholes lanes, Reals sum)
{
	return (Reals) ((Wholes) sum | ~lanes);
}

KERNEL_INLINE uint32_t
NAMED(within)(Reals sum, Reals limit)
{
	Wholes passes = sum <= limit;

	return NAMED(signs)(passes);
}

/* Drops the held rows that no lane wants any more. */
KERNEL_INLINE void
NAMED(weed)(Packet *packet)
{
	int kept = 0;

	for (int i = 0, held = packet->held; i < held; i++)
	{
		Reals sum = packet->sums[i];

		packet->rows[kept] = packet->rows[i];
		packet->sums[kept] = sum;
		kept += NAMED(within)(sum, packet->limit) != 0;
	}
	packet->held = kept;
}

/* Passes the held rows on to the recheck, 64 at a time and then lane by lane. */
static TARGET void
NAMED(release)(Packet *packet)
{
	GjSieve *sieve = &packet->worker->sieve;
	const char **builds = packet->worker->matcher->orders.build->records;
	GjDoubt *doubt = sieve->doubts + sieve->doubt_count;
	uint32_t probe = sieve->tile.first + packet->place;

	for (int first = 0; first < packet->held; first += 64)
	{
		Wholes bits[2] = {0};

		for (int i = 0; i < 64 && first + i < packet->held; i++)
		{
			__builtin_prefetch(builds[packet->rows[first + i]]);
			bits[i / 32] |= (packet->sums[first + i] <= packet->limit) & (WHOLE) (1u << i % 32);
		}
		for (int lane = 0; lane < packet->count; lane++)
			for (uint64_t left = (uint32_t) bits[0][lane] | (uint64_t) bits[1][lane] << 32;
				 left != 0; left &= left - 1)
				*doubt++ = (GjDoubt){probe + lane, packet->rows[first + __builtin_ctzll(left)]};
	}
	sieve->doubt_count = (int) (doubt - sieve->doubts);
	packet->held = 0;
}

static TARGET void
NAMED(narrow_by_tile)(Packet *packet)
{
	const GjSieve *sieve = &packet->worker->sieve;
	Reals limit = {0};

	for (int lane = 0; lane < packet->count; lane++)
		limit[lane] = (REAL) gj_tile_limit(sieve->frame, &sieve->tile, packet->place + lane);
	packet->limit = NAMED(smaller)(limit, packet->limit);
}

/* Takes the held rows from first on into the smallest sums. A NaN passes through them all. */
KERNEL_INLINE void
NAMED(narrow_by_sums)(GjFold fold, Packet *packet, int first)
{
	int k = packet->k;
	int held = packet->held;
	Reals far;

	packet->sums[held] = NAMED(spread)(INFINITY);
	for (int i = first; i < held; i += 2)
	{
		Reals sums[2] = {packet->sums[i], packet->sums[i + 1]};

		for (int rank = 0; rank < k; rank++)
		{
			Reals kept = packet->smallest[rank];

			EACH_HALF (h)
			{
				Reals old = kept;

				kept = NAMED(smaller)(sums[h], old);
				sums[h] = NAMED(larger)(old, sums[h]);
			}
			packet->smallest[rank] = kept;
		}
	}
	far = packet->smallest[k - 1];
	if (fold == GJ_FOLD_SQUARES)
		far = NAMED(root)(far);
	far = far * (REAL) packet->ties.stretch + packet->slack;
	far = NAMED(only)(far <= (REAL) packet->ties.reach, far);
	if (fold == GJ_FOLD_SQUARES)
		far *= far;
	packet->limit = NAMED(smaller)(far, packet->limit);
}

static TARGET void
NAMED(drop_unrelated)(Packet *packet, int first)
{
	const GjMatcher *matcher = packet->worker->matcher;
	const char **probes =
		matcher->orders.probe->records + packet->worker->sieve.tile.first + packet->place;

	for (int i = first; i < packet->held; i++)
		for (uint32_t left = NAMED(within)(packet->sums[i], packet->limit); left != 0;
			 left &= left - 1)
			if (!gj_records_related(matcher->frame.join, probes[__builtin_ctz(left)],
									matcher->orders.build->records[packet->rows[i]]))
				packet->sums[i][__builtin_ctz(left)] = NAN;
}

KERNEL_INLINE void
NAMED(visit_leaf)(GjFold fold, Packet *packet, GjNode leaf, Wholes lanes)
{
	GjWorker *worker = packet->worker;
	const GjFrame *frame = worker->sieve.frame;
	const Reals *probes = (const Reals *) worker->sieve.tile.packet;
	const REAL *panels = (const REAL *) worker->sieve.panels->slots;
	Reals start = NAMED(only)(lanes, (Reals){0});
	int64_t rows = leaf.end - leaf.begin;
	int axes = frame->axes;
	int first = packet->held;
	int held = first;

	for (size_t block = leaf.begin & -BLOCK_ROWS; block < (size_t) leaf.end; block += BLOCK_ROWS)
	{
		const REAL *builds = panels + block / PANEL_ROWS * PANEL_ROWS * axes + block % PANEL_ROWS;
		Reals sums[BLOCK_ROWS] = {start, start, start, start};
		const int height = BLOCK_ROWS;

		for (int axis = 0; axis < axes; axis++, builds += PANEL_ROWS)
			EACH_ROW (r)
				sums[r] = NAMED(fold)(fold, sums[r], probes[axis], NAMED(spread)(builds[r]));
		EACH_ROW (r)
		{
			Reals sum = NAMED(only)(packet->itself != (WHOLE) (block + r), sums[r]);

			packet->rows[held] = block + r;
			packet->sums[held] = sum;
			held +=
				(NAMED(within)(sum, packet->limit) != 0) & (block + r - leaf.begin < (size_t) rows);
		}
	}
	packet->held = held;
	packet->wanted -= lanes & (packet->wanted > 0) & (WHOLE) rows;
	if (packet->keyed)
		NAMED(drop_unrelated)(packet, first);
	if (held > first && packet->k > 0)
		NAMED(narrow_by_sums)(fold, packet, first);
	if (held > MAX_HELD)
	{
		NAMED(weed)(packet);
		if (packet->held > MAX_HELD / 4 * 3)
		{
			NAMED(release)(packet);
			worker->sieve.settle(&worker->sieve);
			NAMED(narrow_by_tile)(packet);
		}
	}
	worker->candidates += rows * __builtin_popcount(NAMED(signs)(lanes));
	gj_worker_spend(worker, rows * LANES * (axes + 32));
}

/* As in near_box_as(), the sum for a box is at most that for any row in it. */
KERNEL_INLINE void
NAMED(branch_out)(GjFold fold, const GjTree *tree, const Reals *probes, GjNode node, int64_t split,
				  Wholes lanes, Branch children[2])
{
	Reals start = NAMED(only)(lanes, (Reals){0});

	children[0] = (Branch){start, {node.begin, split}};
	children[1] = (Branch){start, {split, node.end}};
	for (int axis = 0; axis < tree->axes; axis++)
		EACH_HALF (h)
		{
			const double *box = gj_tree_box(tree, split, h);
			Reals low = NAMED(spread)((REAL) box[axis]);
			Reals high = NAMED(spread)((REAL) box[tree->axes + axis]);

			children[h].sum = NAMED(fold)(fold, children[h].sum, probes[axis],
										  NAMED(smaller)(high, NAMED(larger)(low, probes[axis])));
		}
}

/*
 * The child that is nearer to most lanes comes first. But a lane without a radius would get a poor
 * one there if the other is nearer, so it stays behind, and comes back afterwards.
 */
KERNEL_INLINE void
NAMED(descend)(GjFold fold, Packet *packet, Branch root)
{
	const GjTree tree = packet->worker->matcher->index->tree;
	const Reals *probes = (const Reals *) packet->worker->sieve.tile.packet;
	Branch waiting[MAX_WAITING];

	waiting[0] = root;
	for (int depth = 1; depth > 0 && !packet->worker->stopped;)
	{
		Branch branch = waiting[--depth];

		for (Wholes lanes; lanes = branch.sum <= packet->limit, NAMED(signs)(lanes) != 0;)
		{
			int64_t split = gj_tree_split(&tree, branch.node);
			Branch children[2];
			Branch other;
			Wholes behind;

			if (split == 0)
			{
				NAMED(visit_leaf)(fold, packet, branch.node, lanes);
				break;
			}
			NAMED(branch_out)(fold, &tree, probes, branch.node, split, lanes, children);
			if (2 * __builtin_popcount(NAMED(within)(children[0].sum, children[1].sum)) >=
				__builtin_popcount(NAMED(signs)(lanes)))
				branch = children[0], other = children[1];
			else
				branch = children[1], other = children[0];
			behind = (other.sum < branch.sum) & (packet->wanted > 0);
			if (NAMED(signs)(behind) != 0)
			{
				waiting[depth++] = (Branch){NAMED(only)(behind, branch.sum), branch.node};
				branch.sum = NAMED(only)(~behind, branch.sum);
			}
			waiting[depth] = other;
			depth += NAMED(within)(other.sum, packet->limit) != 0;
		}
	}
}

/* Puts the rows of a packet in their lanes, and returns their sums for the root. */
KERNEL_INLINE Reals
NAMED(begin_packet)(Packet *packet, bool self)
{
	const GjFrame *frame = packet->worker->sieve.frame;
	const GjTile *tile = &packet->worker->sieve.tile;
	Reals sum;

	for (int lane = 0; lane < LANES; lane++)
	{
		int place = packet->place + (lane < packet->count ? lane : 0);
		const REAL *image = (const REAL *) tile->slots + (size_t) place * frame->probe_slots;

		for (int axis = 0; axis < frame->axes; axis++)
			((Reals *) tile->packet)[axis][lane] = image[axis];
		packet->itself[lane] = self ? (WHOLE) (tile->first + place) : -1;
		packet->slack[lane] = (REAL) gj_tile_tie_slack(frame, tile, place);
		sum[lane] = lane < packet->count ? 0 : NAN;
	}
	packet->wanted = (Wholes){0} + (WHOLE) gj_least(frame->join->k, INT32_MAX);
	packet->limit = NAMED(spread)(INFINITY);
	for (int rank = 0; rank < packet->k; rank++)
		packet->smallest[rank] = packet->limit;
	NAMED(narrow_by_tile)(packet);
	return sum;
}

static TARGET void
NAMED(search)(GjWorker *worker, GjPicks picks, GjNode group)
{
	const GjFrame *frame = worker->sieve.frame;
	GjOrders orders = worker->matcher->orders;
	bool self = orders.probe == orders.build && frame->join->key_offset == 0 &&
				frame->join->relation == GJ_RELATION_DIFFERENT;
	Packet packet;

	packet.worker = worker;
	packet.keyed = !self && frame->join->relation != GJ_RELATION_ANY;
	packet.k = frame->join->k <= SMALL_K ? (int) frame->join->k : 0;
	packet.ties = gj_tie_bound(frame);
	packet.held = 0;
	for (int done = 0; done < picks.count; done += LANES)
	{
		Branch root = {.node = group};

		packet.place = picks.rows[done];
		packet.count = (int) gj_least(picks.count - done, LANES);
		root.sum = NAMED(begin_packet)(&packet, self);
		if (frame->fold == GJ_FOLD_SQUARES)
			NAMED(descend)(GJ_FOLD_SQUARES, &packet, root);
		else if (frame->fold == GJ_FOLD_GAPS)
			NAMED(descend)(GJ_FOLD_GAPS, &packet, root);
		else
			NAMED(descend)(GJ_FOLD_LARGEST, &packet, root);
		NAMED(weed)(&packet);
		NAMED(release)(&packet);
		if (worker->sieve.doubt_count >= GJ_ENOUGH_DOUBTS)
			gj_worker_recheck(worker);
	}
}
