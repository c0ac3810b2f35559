/*
 * groups.c
 *		A table of entries in the host's memory.
 *
 * A batch is taken a step at a time, so that its cache misses overlap and each aggregate's loop is
 * simple.
 */
#include "engine/hash/groups.h"

#include <string.h>

#define LEAST_CAPACITY (2 * GJ_HASH_BATCH)

/* A table grows no larger than this, since a cancel has to wait while it grows. */
#define MOST_CAPACITY (4u << 20)

/* A table with more entries than this is not in the cache. */
#define CACHED_ENTRIES 4096

static int64_t
bytes_for(const GjGroups *groups, uint32_t capacity)
{
	return (int64_t) (capacity * (gj_entry_words(groups->memory->layout) * sizeof(uint64_t) +
								  2 * sizeof(uint32_t)));
}

static uint32_t
index_mask(const GjGroups *groups)
{
	return 2 * groups->capacity - 1;
}

static bool
keys_equal(const uint64_t *a, const uint64_t *b, int words)
{
	uint64_t difference = 0;

	for (int word = 0; word < words; word++)
		difference |= a[word] ^ b[word];
	return difference == 0;
}

/* The bucket of the index that has key, or the empty one that would, searching from bucket. */
static uint32_t *
find(const GjGroups *groups, const uint64_t *key, uint32_t bucket)
{
	int words = gj_entry_key_words(groups->memory->layout);

	while (groups->index[bucket] != 0 &&
		   !keys_equal(gj_groups_entry(groups, groups->index[bucket] - 1), key, words))
		bucket = (bucket + 1) & index_mask(groups);
	return &groups->index[bucket];
}

static void
reindex(GjGroups *groups)
{
	uint32_t mask = index_mask(groups);

	memset(groups->index, 0, (mask + (size_t) 1) * sizeof(uint32_t));
	for (uint32_t i = 0; i < groups->count; i++)
	{
		uint32_t bucket = gj_entry_hash(groups->memory->layout, gj_groups_entry(groups, i)) & mask;

		while (groups->index[bucket] != 0)
			bucket = (bucket + 1) & mask;
		groups->index[bucket] = i + 1;
	}
}

bool
gj_groups_reserve(GjGroups *groups)
{
	GjGroupMemory *memory = groups->memory;
	GjGroups larger = *groups;

	if (groups->count + GJ_HASH_BATCH <= groups->capacity)
		return true;
	larger.capacity = groups->capacity > 0 ? 2 * groups->capacity : LEAST_CAPACITY;
	if (groups->capacity > 0 &&
		(larger.capacity > MOST_CAPACITY ||
		 bytes_for(groups, larger.capacity) > __atomic_load_n(&memory->bytes, __ATOMIC_RELAXED)))
		return false;

	assert((larger.capacity & (larger.capacity - 1)) == 0);
	larger.entries = gj_run_alloc(memory->run, bytes_for(groups, larger.capacity));
	if (larger.entries == NULL)
		return false;
	__atomic_fetch_sub(&memory->bytes, bytes_for(groups, larger.capacity), __ATOMIC_RELAXED);
	larger.index = (uint32_t *) gj_groups_entry(&larger, larger.capacity);
	if (groups->count > 0)
		memcpy(larger.entries, groups->entries,
			   sizeof(uint64_t) * groups->count * gj_entry_words(memory->layout));
	gj_groups_free(groups);
	*groups = larger;
	reindex(groups);
	return true;
}

void
gj_groups_clear(GjGroups *groups)
{
	/* Clearing a large table for each few entries would cost more than growing it again. */
	if (groups->capacity > LEAST_CAPACITY && groups->count < groups->capacity / 4)
		gj_groups_free(groups);
	groups->count = 0;
	if (groups->capacity > 0)
		reindex(groups);
}

void
gj_groups_free(GjGroups *groups)
{
	GjGroupMemory *memory = groups->memory;

	gj_run_free(memory->run, groups->entries);
	__atomic_fetch_add(&memory->bytes, bytes_for(groups, groups->capacity), __ATOMIC_RELAXED);
	*groups = (GjGroups){.memory = memory};
}

/* Finds or makes the entries of count keys, stride words apart, and points totals at theirs. */
static void
locate(GjGroups *groups, const uint64_t *keys, size_t stride, int count, uint64_t **totals)
{
	const GjHashLayout *layout = groups->memory->layout;
	uint32_t buckets[GJ_HASH_BATCH];

	assert(count <= GJ_HASH_BATCH && groups->count + count <= groups->capacity);
	for (int i = 0; i < count; i++)
	{
		buckets[i] = gj_entry_hash(layout, keys + i * stride) & index_mask(groups);
		__builtin_prefetch(&groups->index[buckets[i]]);
	}
	for (int i = 0; groups->count > CACHED_ENTRIES && i < count; i++)
		if (groups->index[buckets[i]] != 0)
		{
			__builtin_prefetch(gj_groups_entry(groups, groups->index[buckets[i]] - 1));
			__builtin_prefetch(gj_groups_entry(groups, groups->index[buckets[i]]) - 1);
		}
	for (int i = 0; i < count; i++)
	{
		uint32_t *number = find(groups, keys + i * stride, buckets[i]);

		if (*number == 0)
		{
			gj_entry_init(layout, gj_groups_entry(groups, groups->count), keys + i * stride);
			*number = ++groups->count;
		}
		totals[i] = gj_groups_entry(groups, *number - 1) + gj_entry_key_words(layout);
	}
}

GJ_INLINE void
combine_into(uint64_t *totals, int aggregate, int function, GjInt128 state)
{
	gj_state_store(totals, aggregate,
				   gj_state_combine(function, gj_state_load(totals, aggregate), state));
}

/* Adds one aggregate's argument of each row to its totals. Inlined for each function. */
GJ_INLINE void
add_values(GjField argument, int aggregate, int function, const GjJoinedRow *rows, int count,
		   uint64_t *const *totals)
{
	int64_t value;

	for (int i = 0; i < count; i++)
		if (gj_read_field(argument, &rows[i], &value))
		{
			totals[i][GJ_TOTAL_SEEN] |= 1u << aggregate;
			combine_into(totals[i], aggregate, function,
						 gj_state_of(function, value, rows[i].times));
		}
}

void
gj_groups_add(GjGroups *groups, const GjJoinedRow *rows, int count)
{
	const GjHashLayout *layout = groups->memory->layout;
	uint64_t keys[GJ_HASH_BATCH][GJ_MAX_KEY_WORDS];
	uint64_t *totals[GJ_HASH_BATCH];
	int located = layout->group_count == 0 && rows[0].deferred_run == NULL ? 1 : count;

	for (int i = 0; i < located; i++)
		gj_entry_key(layout, &rows[i], keys[i]);
	locate(groups, keys[0], GJ_MAX_KEY_WORDS, located, totals);
	for (int i = 0; i < count; i++)
	{
		totals[i] = totals[i < located ? i : 0];
		totals[i][GJ_TOTAL_ROWS] += rows[i].times;
	}

	for (int i = 0; i < layout->aggregate_count; i++)
		if (layout->functions[i] == GJ_FUNCTION_COUNT_VALUES)
			add_values(layout->arguments[i], i, GJ_FUNCTION_COUNT_VALUES, rows, count, totals);
		else if (layout->functions[i] == GJ_FUNCTION_SUM)
			add_values(layout->arguments[i], i, GJ_FUNCTION_SUM, rows, count, totals);
		else if (layout->functions[i] == GJ_FUNCTION_MIN)
			add_values(layout->arguments[i], i, GJ_FUNCTION_MIN, rows, count, totals);
		else if (layout->functions[i] == GJ_FUNCTION_MAX)
			add_values(layout->arguments[i], i, GJ_FUNCTION_MAX, rows, count, totals);
}

void
gj_groups_merge(GjGroups *groups, const uint64_t *entries, int count)
{
	const GjHashLayout *layout = groups->memory->layout;
	size_t words = gj_entry_words(layout);
	uint64_t *totals[GJ_HASH_BATCH];

	locate(groups, entries, words, count, totals);
	for (int i = 0; i < count; i++)
	{
		const uint64_t *more = entries + i * words + gj_entry_key_words(layout);

		totals[i][GJ_TOTAL_ROWS] += more[GJ_TOTAL_ROWS];
		totals[i][GJ_TOTAL_SEEN] |= more[GJ_TOTAL_SEEN];
		for (int j = 0; j < layout->aggregate_count; j++)
			combine_into(totals[i], j, layout->functions[j], gj_state_load(more, j));
	}
}
