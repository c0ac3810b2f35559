/*
 * duplicates.c
 *		Finds the surplus copies of positions.
 *
 * Copies tie for every probe row, so no filter or index can tell them apart. Among the nearest, a
 * tie goes to the smaller id and a probe row excludes at most one, so only k + 1 can be returned.
 */
#include "engine/jobs/duplicates.h"

#include "engine/join/ids.h"
#include "engine/join/rows.h"
#include "engine/runtime/parallel.h"

/* Finding the surplus costs each build row about as much as this many rechecks. */
#define RECHECKS_PER_ROW 32
#define PIECE_BYTES (1 << 20)

typedef struct Census
{
	const GjJoin *join;
	const GjSortItem *by_id;
	GjSortItem *items; /* by id, or by the hash of the position and then by rank */
	bool *repeats;     /* by item: the row equals the one before */
	GjCopy *copies;
} Census;

static const char *
record_of(const GjJoin *join, int64_t row)
{
	return gj_rows_record(&join->build, join->stride, row);
}

/* A hash of a build row's group and position. */
static uint64_t
hash_of(const GjJoin *join, int64_t row)
{
	const uint64_t *words = (const uint64_t *) record_of(join, row);
	uint64_t hash = 0;

	for (size_t i = 1; i < join->stride / sizeof(uint64_t); i++)
		hash = gj_id_hash((int64_t) (hash ^ words[i]));
	return hash;
}

static uint64_t
sort_key(int64_t id)
{
	return (uint64_t) id ^ (uint64_t) 1 << 63;
}

/* How many rows share a row's position, on average. A sample of sqrt(n) has n / 2 pairs. */
static double
estimate_copies(GjRun *run, const GjJoin *join)
{
	int64_t count = (int64_t) sqrt((double) join->build.count);
	GjSortItem *sample = gj_run_alloc(run, count * sizeof(GjSortItem));
	int64_t pairs = 0;

	if (sample == NULL)
		return 0;
	for (int64_t i = 0; i < count; i++)
		sample[i] =
			(GjSortItem){.key = hash_of(join, (int64_t) (gj_id_hash(i) % join->build.count))};
	gj_sort(run, 1, sample, count);
	for (int64_t i = 1, streak = 0; i < count; i++)
	{
		streak = sample[i].key == sample[i - 1].key ? streak + 1 : 0;
		pairs += streak;
	}
	gj_run_free(run, sample);
	return 2 * (double) pairs;
}

bool
gj_copies_abound(GjRun *run, const GjJoin *join, int64_t kept)
{
	int64_t count = join->build.count;

	return count > kept + RECHECKS_PER_ROW && join->probe.count > RECHECKS_PER_ROW &&
		   (estimate_copies(run, join) - 2 * (double) kept) * (double) join->probe.count >=
			   RECHECKS_PER_ROW * (double) count;
}

static bool
for_all_rows(GjRun *run, GjLoopBody body, Census *census)
{
	const GjJoin *join = census->join;

	return gj_parallel_for(run, join->threads, join->build.count,
						   PIECE_BYTES / (int64_t) (join->stride + 64) + 1, body, census);
}

static void
list_ids(void *context, int thread, int64_t begin, int64_t end)
{
	const Census *census = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
		census->items[row] =
			(GjSortItem){sort_key(gj_record_id(record_of(census->join, row))), 0, row};
}

GjSortItem *
gj_sort_by_id(GjRun *run, const GjJoin *join)
{
	int64_t count = join->build.count;
	Census census = {.join = join, .items = gj_run_alloc(run, count * sizeof(GjSortItem))};

	return for_all_rows(run, list_ids, &census) && gj_sort(run, join->threads, census.items, count)
			   ? census.items
			   : NULL;
}

static void
list_positions(void *context, int thread, int64_t begin, int64_t end)
{
	const Census *census = context;

	(void) thread;
	for (int64_t rank = begin; rank < end; rank++)
	{
		uint32_t row = census->by_id[rank].row;

		census->items[rank] = (GjSortItem){hash_of(census->join, row), rank, row};
	}
}

static void
find_repeats(void *context, int thread, int64_t begin, int64_t end)
{
	const Census *census = context;
	const GjJoin *join = census->join;
	const GjSortItem *items = census->items;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
		census->repeats[i] = i > 0 && items[i].key == items[i - 1].key &&
							 memcmp(record_of(join, items[i].row) + sizeof(int64_t),
									record_of(join, items[i - 1].row) + sizeof(int64_t),
									join->stride - sizeof(int64_t)) == 0;
}

static bool
number_copies(GjRun *run, const Census *census)
{
	GjCopy copy = {0};

	for (int64_t i = 0; i < census->join->build.count && !gj_run_stopped(run); i++)
	{
		uint32_t rank = census->items[i].minor;

		copy.earlier = census->repeats[i] ? copy.earlier + 1 : 0;
		copy.second = copy.earlier == 1 ? rank : copy.second;
		census->copies[rank] = copy;
	}
	return !gj_run_stopped(run);
}

GjCopy *
gj_find_copies(GjRun *run, const GjJoin *join, const GjSortItem *by_id)
{
	int64_t count = join->build.count;
	Census census = {join, by_id, gj_run_alloc(run, count * sizeof(GjSortItem)),
					 gj_run_alloc(run, count * sizeof(bool)),
					 gj_run_alloc(run, count * sizeof(GjCopy))};
	bool found = for_all_rows(run, list_positions, &census) &&
				 gj_sort(run, join->threads, census.items, count) &&
				 for_all_rows(run, find_repeats, &census) && number_copies(run, &census);

	gj_run_free(run, census.items);
	gj_run_free(run, census.repeats);
	return found ? census.copies : NULL;
}

static int64_t
rank_of(const Census *census, int64_t id)
{
	int64_t rank = 0;

	for (int64_t left = census->join->build.count; left > 1; left -= left / 2)
		rank += census->by_id[rank + left / 2].key <= sort_key(id) ? left / 2 : 0;
	return rank;
}

static bool
is_needed(const void *context, const char *record)
{
	const Census *census = context;

	return census->copies[rank_of(census, gj_record_id(record))].earlier <= census->join->k;
}

/* Keeps the probe rows of a self-join's part, which must not move in the build's buffers. */
static void
keep_own_part(const Census *census)
{
	const GjJoin *join = census->join;
	bool shared = false;

	for (int32_t i = 0; i < join->build.chunk_count && join->probe.count < join->build.count; i++)
		shared |= join->build.chunks[i].records == join->probe.chunks[0].records;
	for (int64_t row = 0; shared && row < join->probe.count; row++)
	{
		int64_t id = gj_record_id(gj_rows_record(&join->probe, join->stride, row));

		census->copies[rank_of(census, id)].earlier = 0;
	}
}

bool
gj_drop_surplus_duplicates(GjRun *run, GjJoin *join)
{
	GjRows narrowed = join->build;
	Census census = {.join = join};
	GjSortItem *by_id;

	if (!gj_copies_abound(run, join, join->k))
		return !gj_run_stopped(run);
	census.by_id = by_id = gj_sort_by_id(run, join);
	if (by_id == NULL || (census.copies = gj_find_copies(run, join, by_id)) == NULL)
		return false;
	keep_own_part(&census);
	if (!gj_rows_select(run, join, &narrowed, is_needed, &census))
		return false;
	join->build = narrowed;
	gj_run_free(run, by_id);
	gj_run_free(run, census.copies);
	return true;
}
