/*
 * search.h
 *		The kNN search of the k-d tree, which takes a packet of probe rows (packet.h) at a time.
 *
 * kernel_set.h includes this after filter.h, once for each type. Rows that are next in the order
 * are close together, so they want much the same leaves.
 */
#include "engine/cpu/packet.h"

#define Branch NAMED(Branch)

#define BLOCK_ROWS 4
#define FEW_AXES 3

/* A child has under 2^i rows if its parent splits at a multiple of 2^i. Two may wait at each. */
#define MAX_WAITING (2 * 34)

typedef struct Branch
{
	Reals sum;
	GjNode node;
} Branch;

/*
 * Returns a bit for each build row of a strip that some lane may want. With few lanes and many
 * axes, it pays to test one lane at a time, with the build rows across the vector. Otherwise every
 * row gets its bit.
 */
KERNEL_INLINE uint32_t
NAMED(sift)(GjFold fold, const Packet *packet, int axes, const Strip *strip, uint32_t lanes)
{
	const Reals *probes = (const Reals *) packet->worker->sieve.tile.packet;
	uint32_t near = 0;

	if (axes <= FEW_AXES || __builtin_popcount(lanes) > LANES / 2)
		return NAMED(within)(strip->start[0], (Reals){0}) |
			   NAMED(within)(strip->start[1], (Reals){0}) << LANES;
	for (; lanes != 0; lanes &= lanes - 1)
	{
		int lane = __builtin_ctz(lanes);
		Reals sums[2] = {strip->start[0], strip->start[1]};

		for (int axis = 0; axis < axes; axis++)
			EACH_HALF (h)
				sums[h] = NAMED(fold)(fold, sums[h], NAMED(spread)(probes[axis][lane]),
									  NAMED(load)(strip, h, axis));
		EACH_HALF (h)
			near |= NAMED(within)(sums[h], NAMED(spread)(packet->limit[lane])) << h * LANES;
	}
	return near;
}

/* Holds those of a block's rows that have a bit in near, and are within some lane's limit. */
KERNEL_INLINE int
NAMED(hold_block)(GjFold fold, Packet *packet, int axes, size_t block, uint32_t near, Wholes lanes,
				  int held)
{
	const GjSieve *sieve = &packet->worker->sieve;
	const Reals *probes = (const Reals *) sieve->tile.packet;
	const REAL *builds = (const REAL *) sieve->panels->slots +
						 block / PANEL_ROWS * PANEL_ROWS * axes + block % PANEL_ROWS;
	const int height = BLOCK_ROWS;
	Reals sums[BLOCK_ROWS];

	EACH_ROW (r)
		sums[r] = NAMED(only)(lanes & (packet->itself != (WHOLE) (block + r)), (Reals){0});
	for (int axis = 0; axis < axes; axis++, builds += PANEL_ROWS)
		EACH_ROW (r)
			sums[r] = NAMED(fold)(fold, sums[r], probes[axis], NAMED(spread)(builds[r]));
	EACH_ROW (r)
	{
		packet->rows[held].row = block + r;
		packet->rows[held].sum = sums[r];
		held += (NAMED(within)(sums[r], packet->limit) != 0) & near >> r;
	}
	return held;
}

KERNEL_INLINE void
NAMED(visit_leaf)(GjFold fold, Packet *packet, GjNode leaf, Wholes lanes)
{
	GjWorker *worker = packet->worker;
	int64_t rows = leaf.end - leaf.begin;
	int axes = worker->sieve.frame->axes;
	int first = packet->held;
	int held = first;

	for (int64_t row = leaf.begin & -2 * LANES; row < leaf.end; row += 2 * LANES)
	{
		Strip strip =
			NAMED(strip_at)(worker->sieve.panels, worker->sieve.frame, row, leaf.begin, leaf.end);
		uint32_t near = NAMED(sift)(fold, packet, axes, &strip, NAMED(signs)(lanes));

		for (int64_t block = row; near != 0; block += BLOCK_ROWS, near >>= BLOCK_ROWS)
			if (near % (1 << BLOCK_ROWS) != 0)
				held = NAMED(hold_block)(fold, packet, axes, block, near, lanes, held);
	}
	packet->held = held;
	packet->wanted -= lanes & (packet->wanted > 0) & (WHOLE) rows;
	if (packet->keyed)
		NAMED(drop_unrelated)(packet, first);
	if (packet->banded)
		NAMED(drop_out_of_band)(packet, first);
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

/*
 * Sets the children of a node, with the sum from each lane to their boxes. As in near_box_as(),
 * that is at most the sum for any row in the box.
 */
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
	const GjTree tree = packet->worker->cpu_probe->index->tree;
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
			bool upper;

			if (split == 0)
			{
				NAMED(visit_leaf)(fold, packet, branch.node, lanes);
				break;
			}
			NAMED(branch_out)(fold, &tree, probes, branch.node, split, lanes, children);
			upper = 2 * __builtin_popcount(NAMED(within)(children[0].sum, children[1].sum)) <
					__builtin_popcount(NAMED(signs)(lanes));
			branch = upper ? children[1] : children[0];
			other = upper ? children[0] : children[1];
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

static TARGET void
NAMED(search)(GjWorker *worker, GjPicks picks, GjNode group)
{
	const GjFrame *frame = worker->sieve.frame;
	GjOrders orders = worker->cpu_probe->orders;
	bool self = orders.probe == orders.build && frame->join->key_offset == 0 &&
				frame->join->relation == GJ_RELATION_DIFFERENT;
	Packet packet;

	packet.worker = worker;
	packet.keyed = !self && frame->join->relation != GJ_RELATION_ANY;
	packet.banded = frame->join->band_offset != 0;
	packet.k = frame->join->k <= SMALL_K ? (int) frame->join->k : 0;
	packet.ties = gj_tie_bound(frame);
	packet.held = 0;
	for (int done = 0; done < picks.count; done += LANES)
	{
		Branch root = {.node = group};

		packet.first = picks.rows[done];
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
