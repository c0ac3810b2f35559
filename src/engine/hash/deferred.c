/*
 * deferred.c
 *		Multiplies the totals of deferred probe rows (entry.h) with the runs that they matched.
 *
 * A run is read once, and totalled by the build's group columns. Each of those totals then meets
 * each total of the probe's. So a key costs its rows plus its groups, and not its pairs.
 */
#include "engine/hash/deferred.h"

#include <string.h>

typedef struct Settlement
{
	GjRun *run;
	const GjHashLayout *layout;
	const GjGroups *deferred;
	uint32_t *next; /* by deferred entry: the next of the same run, numbered from 1, or 0 */
	GjGroups summary;
	GjEntrySink sink;
	void *context;
	int product_count;
	uint64_t products[GJ_HASH_BATCH * GJ_MAX_ENTRY_WORDS];
} Settlement;

static GjInt128
scale(GjInt128 state, uint64_t times)
{
	unsigned __int128 product = ((unsigned __int128) state.high << 64 | state.low) * times;

	return (GjInt128){(uint64_t) product, (int64_t) (product >> 64)};
}

/* The entry for all pairs of two entries' rows. Each has NULLs for the other side's columns. */
static void
multiply(const GjHashLayout *layout, const uint64_t *const entries[GJ_SIDE_COUNT],
		 uint64_t *product)
{
	int key_words = gj_entry_key_words(layout);
	const uint64_t *totals[] = {entries[0] + key_words, entries[1] + key_words};

	product[GJ_ENTRY_HEAD] = entries[0][GJ_ENTRY_HEAD] & entries[1][GJ_ENTRY_HEAD];
	product[GJ_ENTRY_RUN] = 0;
	for (int word = GJ_ENTRY_GROUPS; word < key_words; word++)
		product[word] = entries[0][word] | entries[1][word];

	product += key_words;
	product[GJ_TOTAL_ROWS] = totals[0][GJ_TOTAL_ROWS] * totals[1][GJ_TOTAL_ROWS];
	product[GJ_TOTAL_SEEN] = totals[0][GJ_TOTAL_SEEN] | totals[1][GJ_TOTAL_SEEN];
	for (int i = 0; i < layout->aggregate_count; i++)
	{
		int side = layout->arguments[i].side;
		GjInt128 state = gj_state_load(totals[side], i);

		if (gj_function_adds(layout->functions[i]))
			state = scale(state, totals[1 - side][GJ_TOTAL_ROWS]);
		gj_state_store(product, i, state);
	}
}

static void
pass_products_on(Settlement *self)
{
	if (self->product_count > 0)
		self->sink(self->context, self->products, self->product_count);
	self->product_count = 0;
}

/* Multiplies the summary with the chain of deferred entries from first, and empties it. */
static void
multiply_out(Settlement *self, uint32_t first)
{
	size_t words = gj_entry_words(self->layout);

	for (uint32_t probe = first; probe != 0; probe = self->next[probe - 1])
		for (uint32_t build = 0; build < self->summary.count; build++)
		{
			const uint64_t *entries[] = {[GJ_SIDE_BUILD] = gj_groups_entry(&self->summary, build),
										 [GJ_SIDE_PROBE] =
											 gj_groups_entry(self->deferred, probe - 1)};

			if (gj_run_stopped(self->run))
				return;
			multiply(self->layout, entries, self->products + self->product_count * words);
			if (++self->product_count == GJ_HASH_BATCH)
				pass_products_on(self);
		}
	gj_groups_clear(&self->summary);
}

static void
settle_run(Settlement *self, uint32_t first)
{
	const uint64_t *entry = gj_groups_entry(self->deferred, first - 1);
	uint32_t left = (uint32_t) (entry[GJ_ENTRY_HEAD] >> 32);
	const uint32_t *payload;

	memcpy(&payload, &entry[GJ_ENTRY_RUN], sizeof(payload));
	while (left > 0 && !gj_run_stopped(self->run))
	{
		GjJoinedRow rows[GJ_HASH_BATCH];
		int count = left < GJ_HASH_BATCH ? (int) left : GJ_HASH_BATCH;

		if (!gj_groups_reserve(&self->summary))
		{
			multiply_out(self, first);
			continue;
		}
		for (int i = 0; i < count; i++, payload += self->layout->payload_words)
			rows[i] = (GjJoinedRow){.build = payload, .times = 1};
		gj_groups_add(&self->summary, rows, count);
		left -= count;
	}
	multiply_out(self, first);
}

/* Reuses the index to list runs: each bucket that is used has the first entry of a run's chain. */
static void
chain_by_run(GjGroups *deferred, uint32_t *next)
{
	uint32_t buckets = 2 * deferred->capacity;
	uint32_t *index = memset(deferred->index, 0, buckets * sizeof(uint32_t));

	for (uint32_t i = 0; i < deferred->count; i++)
	{
		uint64_t run = gj_groups_entry(deferred, i)[GJ_ENTRY_RUN];
		uint32_t bucket = gj_id_hash((int64_t) run) & (buckets - 1);

		while (index[bucket] != 0 &&
			   gj_groups_entry(deferred, index[bucket] - 1)[GJ_ENTRY_RUN] != run)
			bucket = (bucket + 1) & (buckets - 1);
		next[i] = index[bucket];
		index[bucket] = i + 1;
	}
}

void
gj_deferred_settle(GjRun *run, GjGroups *deferred, GjEntrySink sink, void *context)
{
	Settlement self = {.run = run,
					   .layout = deferred->memory->layout,
					   .deferred = deferred,
					   .summary = {.memory = deferred->memory},
					   .sink = sink,
					   .context = context};

	if (deferred->count == 0 ||
		(self.next = gj_run_alloc(run, deferred->count * sizeof(uint32_t))) == NULL)
		return;
	chain_by_run(deferred, self.next);
	for (uint32_t bucket = 0; bucket < 2 * deferred->capacity && !gj_run_stopped(run); bucket++)
		if (deferred->index[bucket] != 0)
			settle_run(&self, deferred->index[bucket]);
	pass_products_on(&self);

	gj_run_free(run, self.next);
	gj_groups_free(&self.summary);
	gj_groups_clear(deferred);
}
