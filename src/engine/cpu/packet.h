/*
 * packet.h
 *		A packet: probe rows in search of their nearest, one in each lane of a vector of REAL.
 *
 * For a small k a packet narrows by the filter's own sums, and leaves for the recheck only the rows
 * that their rounding cannot tell from the k smallest. Where that does not narrow it enough, the
 * rows so far are rechecked, and the heaps narrow it. A lane that must skip a row or a node has a
 * sum of NaN for it. search.h includes this, and takes the packet down the tree.
 */
#include "engine/cpu/worker.h"

#define Held NAMED(Held)
#define Packet NAMED(Packet)

#define SMALL_K 32
#define MAX_HELD 128

typedef struct Held
{
	Reals sum;
	uint32_t row;
} Held;

typedef struct Packet
{
	GjWorker *worker;
	int first; /* the first lane's row, by its number in the tile */
	int count;
	Wholes itself; /* in a self-join, the one build row that a lane must skip; else -1 */
	bool keyed;    /* the relation has to be tested on the keys */
	int64_t keys[LANES];
	bool banded;
	GjBand bands[LANES];
	Wholes wanted; /* how many more rows a lane has to meet before it has a radius */
	Reals limit;   /* a row with a larger sum is surely not among the nearest */

	int k;                   /* or 0 if it is not small */
	Reals smallest[SMALL_K]; /* ascending */
	GjTieBound ties;
	Reals margin;

	/* The build rows that were within some lane's limit when they were met. */
	int held;
	Held rows[MAX_HELD + GJ_LEAF_ROWS + 1];
} Packet;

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
		Reals sum = packet->rows[i].sum;

		packet->rows[kept].row = packet->rows[i].row;
		packet->rows[kept].sum = sum;
		kept += NAMED(within)(sum, packet->limit) != 0;
	}
	packet->held = kept;
}

/* Passes the held rows on to the recheck, 64 at a time and then lane by lane. */
static TARGET void
NAMED(release)(Packet *packet)
{
	GjSieve *sieve = &packet->worker->sieve;
	const char **builds = packet->worker->cpu_probe->orders.build->records;
	GjDoubt *doubt = sieve->doubts + sieve->doubt_count;
	uint32_t probe = sieve->tile.first + packet->first;

	for (int first = 0; first < packet->held; first += 64)
	{
		Words bits[2] = {0};

		EACH_HALF (h)
			for (int i = (int) gj_least(packet->held, first + 32 * h + 32) - 1; i >= first + 32 * h;
				 i--)
			{
				__builtin_prefetch(builds[packet->rows[i].row]);
				bits[h] += bits[h] - (Words) (packet->rows[i].sum <= packet->limit);
			}
		for (int lane = 0; lane < packet->count; lane++)
			for (uint64_t left = bits[0][lane * sizeof(REAL) / sizeof(uint32_t)] |
								 (uint64_t) bits[1][lane * sizeof(REAL) / sizeof(uint32_t)] << 32;
				 left != 0; left &= left - 1)
				*doubt++ = (GjDoubt){probe + lane, packet->rows[first + __builtin_ctzll(left)].row};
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
		limit[lane] = (REAL) gj_tile_limit(sieve->frame, &sieve->tile, packet->first + lane);
	packet->limit = NAMED(smaller)(limit, packet->limit);
}

/* Merges the held rows from first on into the k smallest sums, ignoring NaNs, and narrows limit. */
KERNEL_INLINE void
NAMED(narrow_by_sums)(GjFold fold, Packet *packet, int first)
{
	int k = packet->k;
	int held = packet->held;
	Reals far;

	packet->rows[held].sum = NAMED(spread)(INFINITY);
	for (int i = first; i < held; i += 2)
	{
		Reals sums[2] = {packet->rows[i].sum, packet->rows[i + 1].sum};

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
	far = far * (REAL) packet->ties.stretch + packet->margin;
	far = NAMED(only)(far <= (REAL) packet->ties.ceiling, far);
	if (fold == GJ_FOLD_SQUARES)
		far *= far;
	packet->limit = NAMED(smaller)(far, packet->limit);
}

/* Takes the held rows from first on out of the lanes whose keys rule them out. */
static TARGET void
NAMED(drop_unrelated)(Packet *packet, int first)
{
	const GjJoin *join = packet->worker->sieve.frame->join;
	const char **builds = packet->worker->cpu_probe->orders.build->records;
	const int64_t *keys = packet->worker->cpu_probe->index->keys;
	bool ascending = join->relation == GJ_RELATION_LESS;

	for (int i = first; i < packet->held; i++)
	{
		uint32_t row = packet->rows[i].row;
		int64_t key = keys != NULL ? keys[row] : gj_record_key(join, builds[row]);
		WHOLE related[LANES];
		Wholes lanes;

		for (int lane = 0; lane < LANES; lane++)
			related[lane] =
				-(WHOLE) (ascending ? packet->keys[lane] < key : packet->keys[lane] != key);
		memcpy(&lanes, related, sizeof(lanes));
		packet->rows[i].sum = NAMED(only)(lanes, packet->rows[i].sum);
	}
}

/* Takes the held rows from first on out of the lanes whose bands rule them out. */
static TARGET void
NAMED(drop_out_of_band)(Packet *packet, int first)
{
	const GjJoin *join = packet->worker->sieve.frame->join;
	const char **builds = packet->worker->cpu_probe->orders.build->records;

	for (int i = first; i < packet->held; i++)
	{
		GjBand band = *gj_record_band(join, builds[packet->rows[i].row]);
		WHOLE inside[LANES];
		Wholes lanes;

		for (int lane = 0; lane < LANES; lane++)
			inside[lane] = -(WHOLE) gj_band_holds(&packet->bands[lane], &band);
		memcpy(&lanes, inside, sizeof(lanes));
		packet->rows[i].sum = NAMED(only)(lanes, packet->rows[i].sum);
	}
}

/* Puts the rows of a packet in their lanes, and returns their sums for the root. */
KERNEL_INLINE Reals
NAMED(begin_packet)(Packet *packet, bool self)
{
	const GjFrame *frame = packet->worker->sieve.frame;
	const GjTile *tile = &packet->worker->sieve.tile;
	const char **probes = packet->worker->cpu_probe->orders.probe->records;
	Reals sum = {0};

	for (int lane = 0; lane < LANES; lane++)
	{
		int tile_index = packet->first + (lane < packet->count ? lane : 0);
		const REAL *image = (const REAL *) tile->slots + (size_t) tile_index * frame->probe_slots;

		for (int axis = 0; axis < frame->axes; axis++)
			((Reals *) tile->packet)[axis][lane] = image[axis];
		packet->itself[lane] = self ? (WHOLE) (tile->first + tile_index) : -1;
		if (packet->keyed)
			packet->keys[lane] = gj_record_key(frame->join, probes[tile->first + tile_index]);
		if (packet->banded)
			packet->bands[lane] = *gj_record_band(frame->join, probes[tile->first + tile_index]);
		packet->margin[lane] = (REAL) gj_tile_tie_margin(frame, tile, tile_index);
		sum[lane] = lane < packet->count ? 0 : NAN;
	}
	packet->wanted = (Wholes){0} + (WHOLE) gj_least(frame->join->k, INT32_MAX);
	packet->limit = NAMED(spread)(INFINITY);
	for (int rank = 0; rank < packet->k; rank++)
		packet->smallest[rank] = packet->limit;
	NAMED(narrow_by_tile)(packet);
	return sum;
}
