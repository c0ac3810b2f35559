/*
 * build.c
 *		Builds the hash table on CPU threads.
 *
 * One pass inserts the keys and counts their rows. Only if a key repeats, each such key is given a
 * run (table.h), and a second pass fills the runs from their ends.
 */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/hash/cpu.h"
#include "engine/runtime/parallel.h"

#define SLOT_GRAIN 131072
#define RECENT_SLOTS 64

typedef struct Build
{
	const GjHashScan *scan;
	GjHashTable *table;
	atomic_bool repeats;
	atomic_uint run_rows;
} Build;

/*
 * Teams are the rows of a batch that share a slot, so that a frequent key costs one atomic
 * operation for the batch. Each row has a leader, which is one of its team, and a rank in the team.
 */
typedef struct Teams
{
	uint8_t leaders[GJ_HASH_BATCH];
	uint32_t ranks[GJ_HASH_BATCH];
	uint32_t sizes[GJ_HASH_BATCH]; /* 0 but for a leader */
} Teams;

static_assert(GJ_HASH_BATCH <= UINT8_MAX + 1, "a leader is one byte");
static_assert(GJ_MAX_ROWS < GJ_SLOT_BUSY, "no key's number of rows looks like a busy slot");

static void
form_teams(const GjHashBatch *batch, Teams *teams)
{
	uint8_t recent[RECENT_SLOTS] = {0};

	for (int i = 0; i < batch->count; i++)
	{
		uint8_t *leader = &recent[(uintptr_t) batch->slots[i] / 16 % RECENT_SLOTS];

		if (batch->slots[*leader] != batch->slots[i])
			*leader = (uint8_t) i;
		teams->sizes[i] = 0;
		teams->leaders[i] = *leader;
		teams->ranks[i] = teams->sizes[*leader]++;
	}
}

static void
clear_slots(void *context, int thread, int64_t begin, int64_t end)
{
	const Build *build = context;
	size_t words = build->scan->layout->slot_words;

	(void) thread;
	memset(build->table->slots + begin * words, 0, (end - begin) * words * sizeof(uint32_t));
}

/* Inserts a record, searching from slot. Returns its key's slot if that existed, or else NULL. */
static uint32_t *
insert(const GjHashLayout *layout, const GjHashTable *table, uint32_t *slot, const uint32_t *record)
{
	for (;;)
	{
		uint32_t rows = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

		if (rows == 0 && __atomic_compare_exchange_n(slot, &rows, GJ_SLOT_BUSY, false,
													 __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
		{
			gj_copy_words(slot + 1, record, layout->key_words + layout->payload_words);
			__atomic_store_n(slot, 1, __ATOMIC_RELEASE);
			return NULL;
		}
		if (rows == GJ_SLOT_BUSY)
			sched_yield();
		else if (gj_keys_equal(slot + 1, record, layout->key_words))
			return slot;
		else
			slot = gj_next_slot(layout, table, slot);
	}
}

static void
insert_keys(void *context, int thread, const uint32_t *records, int count)
{
	Build *build = context;
	const GjHashLayout *layout = build->scan->layout;
	GjHashBatch batch;
	Teams teams;
	int repeats = 0;

	(void) thread;
	gj_hash_aim(build->scan, build->table, records, count, &batch);
	for (int i = 0; i < batch.count; i++)
	{
		batch.slots[repeats] = insert(layout, build->table, batch.slots[i], batch.records[i]);
		repeats += batch.slots[repeats] != NULL;
	}
	if (repeats == 0 || !layout->keeps_duplicates)
		return;

	batch.count = repeats;
	form_teams(&batch, &teams);
	for (int i = 0; i < repeats; i++)
		if (teams.sizes[i] > 0)
			__atomic_fetch_add(batch.slots[i], teams.sizes[i], __ATOMIC_RELAXED);
	if (!build->repeats)
		build->repeats = true;
}

/* Gives each repeated key a run, and puts the run's end in place of the slot's payload. */
static void
assign_runs(void *context, int thread, int64_t begin, int64_t end)
{
	Build *build = context;
	const GjHashLayout *layout = build->scan->layout;
	uint32_t *first = build->table->slots + begin * layout->slot_words;
	const uint32_t *last = build->table->slots + end * layout->slot_words;
	uint32_t rows = 0;

	(void) thread;
	for (const uint32_t *slot = first; slot < last; slot += layout->slot_words)
		rows += gj_slot_has_run(layout, slot) ? slot[0] : 0;
	if (rows == 0)
		return;
	rows = atomic_fetch_add(&build->run_rows, rows);
	for (uint32_t *slot = first; slot < last; slot += layout->slot_words)
		if (gj_slot_has_run(layout, slot))
			*gj_slot_payload(layout, slot) = rows += slot[0];
}

static void
fill_runs(void *context, int thread, const uint32_t *records, int count)
{
	const Build *build = context;
	const GjHashLayout *layout = build->scan->layout;
	uint32_t *places[GJ_HASH_BATCH] = {0};
	GjHashBatch batch;
	Teams teams;
	int repeats = 0;

	(void) thread;
	gj_hash_look_up(build->scan, build->table, records, count, &batch);
	for (int i = 0; i < batch.count; i++)
	{
		batch.records[repeats] = batch.records[i];
		batch.slots[repeats] = batch.slots[i];
		repeats += gj_slot_has_run(layout, batch.slots[i]);
	}
	batch.count = repeats;
	form_teams(&batch, &teams);

	/* All the atomics come first, or each would wait for the cache miss of the copy before it. */
	for (int i = 0; i < repeats; i++)
		if (teams.sizes[i] > 0)
			places[i] =
				build->table->runs + (size_t) layout->payload_words *
										 __atomic_sub_fetch(gj_slot_payload(layout, batch.slots[i]),
															teams.sizes[i], __ATOMIC_RELAXED);
	for (int i = 0; i < repeats; i++)
		gj_copy_words(places[teams.leaders[i]] + (size_t) teams.ranks[i] * layout->payload_words,
					  batch.records[i] + layout->key_words, layout->payload_words);
}

static bool
for_all_slots(Build *build, GjLoopBody body)
{
	return gj_parallel_for(build->scan->run, build->scan->threads,
						   (int64_t) build->table->slot_count, SLOT_GRAIN, body, build);
}

bool
gj_hash_cpu_build(const GjHashScan *scan, GjPartition partition, GjHashTable *table)
{
	const GjHashLayout *layout = scan->layout;
	Build build = {.scan = scan, .table = table};

	assert(scan->side == GJ_SIDE_BUILD && partition.bins <= GJ_HASH_BINS);
	*table = (GjHashTable){.partition = partition, .slot_count = gj_slots_for(partition.rows)};
	table->slots =
		gj_run_alloc(scan->run, table->slot_count * layout->slot_words * sizeof(uint32_t));
	if (table->slots == NULL || !for_all_slots(&build, clear_slots) ||
		!gj_hash_scan(scan, insert_keys, &build))
		return false;
	if (!build.repeats || layout->payload_words == 0)
		return true;

	if (!for_all_slots(&build, assign_runs))
		return false;
	table->host_runs = table->runs =
		gj_run_alloc(scan->run, sizeof(uint32_t) * build.run_rows * layout->payload_words);
	return table->runs != NULL && gj_hash_scan(scan, fill_runs, &build);
}
