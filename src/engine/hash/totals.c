/*
 * totals.c
 *		The groups that a fused job holds back, and their way out as partial rows.
 */
#include "engine/hash/totals.h"

#include <pthread.h>

#include "engine/hash/deferred.h"
#include "engine/runtime/writer.h"

struct GjTotalsPool
{
	GjGroupMemory memory;
	pthread_mutex_t lock;
	GjTotals *idle; /* a stack, so that few sets do most of the work */
};

struct GjTotals
{
	GjTotalsPool *pool;
	GjTotals *next;
	GjRun *run; /* of the call in hand */
	GjGroups direct;
	GjGroups deferred;
};

GjTotalsPool *
gj_totals_pool(GjRun *run, const GjHashLayout *layout, int64_t bytes)
{
	GjTotalsPool *pool = gj_run_alloc(run, sizeof(GjTotalsPool));

	if (pool != NULL)
		*pool = (GjTotalsPool){{run, layout, bytes}, PTHREAD_MUTEX_INITIALIZER, NULL};
	return pool;
}

static GjTotals *
take_idle(GjTotalsPool *pool)
{
	GjTotals *totals;

	pthread_mutex_lock(&pool->lock);
	totals = pool->idle;
	if (totals != NULL)
		pool->idle = totals->next;
	pthread_mutex_unlock(&pool->lock);
	return totals;
}

GjTotals *
gj_totals_take(GjTotalsPool *pool)
{
	GjTotals *totals = take_idle(pool);

	if (totals == NULL && (totals = gj_run_alloc(pool->memory.run, sizeof(GjTotals))) != NULL)
		*totals = (GjTotals){
			.pool = pool, .direct.memory = &pool->memory, .deferred.memory = &pool->memory};
	return totals;
}

void
gj_totals_give_back(GjTotals *totals)
{
	if (totals == NULL)
		return;
	pthread_mutex_lock(&totals->pool->lock);
	totals->next = totals->pool->idle;
	totals->pool->idle = totals;
	pthread_mutex_unlock(&totals->pool->lock);
}

static GjInt128
final_value(int function, const uint64_t *totals, int aggregate)
{
	GjInt128 state = gj_state_load(totals, aggregate);

	if (function == GJ_FUNCTION_COUNT_ROWS)
		state.low = totals[GJ_TOTAL_ROWS];
	else if (!gj_function_adds(function))
		state.high = (int64_t) state.low < 0 ? -1 : 0;
	return state;
}

static bool
write_entry(GjWriter *writer, const GjHashLayout *layout, const uint64_t *entry)
{
	const uint64_t *totals = entry + gj_entry_key_words(layout);
	GjPartialRow head = {.null_groups = (uint32_t) entry[GJ_ENTRY_HEAD]};
	uint64_t row[GJ_MAX_ENTRY_WORDS];
	uint64_t *word = row + 1;

	for (int i = 0; i < layout->group_count; i++)
		*word++ = entry[GJ_ENTRY_GROUPS + i];
	for (int i = 0; i < layout->aggregate_count; i++)
	{
		bool null =
			layout->functions[i] >= GJ_FUNCTION_SUM && (totals[GJ_TOTAL_SEEN] >> i & 1) == 0;
		GjInt128 value = null ? (GjInt128){0} : final_value(layout->functions[i], totals, i);

		head.null_aggregates |= (uint32_t) null << i;
		*word++ = value.low;
		*word++ = (uint64_t) value.high;
	}
	static_assert(sizeof(head) == sizeof(row[0]), "the head is one word");
	memcpy(row, &head, sizeof(head));
	return gj_writer_put(writer, row);
}

static void
write_out(GjTotals *totals)
{
	const GjHashLayout *layout = totals->pool->memory.layout;
	GjWriter writer = gj_writer(totals->run, layout->result_bytes);
	uint64_t pairs = 0;

	for (uint32_t i = 0; i < totals->direct.count; i++)
	{
		const uint64_t *entry = gj_groups_entry(&totals->direct, i);

		if (!write_entry(&writer, layout, entry))
			break;
		pairs += entry[gj_entry_key_words(layout) + GJ_TOTAL_ROWS];
	}
	gj_writer_finish(&writer);
	gj_run_count_unreturned(totals->run, (int64_t) pairs);
	gj_groups_clear(&totals->direct);
}

static void merge_direct(void *totals, const uint64_t *entries, int count);

/* The deferred or the direct table, emptied if need be to take a batch. NULL if the run stopped. */
static GjGroups *
table_with_room(GjTotals *totals, bool deferred)
{
	GjGroups *groups = deferred ? &totals->deferred : &totals->direct;
	bool full = !gj_groups_reserve(groups);

	if (full && deferred)
		gj_deferred_settle(totals->run, groups, merge_direct, totals);
	else if (full)
		write_out(totals);
	return !gj_run_stopped(totals->run) && gj_groups_reserve(groups) ? groups : NULL;
}

static void
merge_direct(void *totals, const uint64_t *entries, int count)
{
	GjGroups *groups = table_with_room(totals, false);

	if (groups != NULL)
		gj_groups_merge(groups, entries, count);
}

void
gj_totals_add(GjRun *run, GjTotals *totals, const GjJoinedRow *rows, int count)
{
	GjGroups *groups;

	totals->run = run;
	if ((groups = table_with_room(totals, rows[0].deferred_run != NULL)) != NULL)
		gj_groups_add(groups, rows, count);
}

static void
merge_any(GjTotals *totals, const uint64_t *entries, size_t left)
{
	size_t words = gj_entry_words(totals->pool->memory.layout);

	while (left > 0)
	{
		bool deferred = entries[GJ_ENTRY_RUN] != 0;
		GjGroups *groups = table_with_room(totals, deferred);
		size_t count = 1;

		if (groups == NULL)
			return;
		while (count < left && count < GJ_HASH_BATCH &&
			   (entries[count * words + GJ_ENTRY_RUN] != 0) == deferred)
			count++;
		gj_groups_merge(groups, entries, (int) count);
		entries += count * words;
		left -= count;
	}
}

void
gj_totals_absorb(GjRun *run, GjTotalsPool *pool, const uint64_t *entries, size_t count)
{
	GjTotals *totals = gj_totals_take(pool);

	if (totals == NULL)
		return;
	totals->run = run;
	merge_any(totals, entries, count);
	gj_totals_give_back(totals);
}

static void
destroy(GjTotals *totals)
{
	gj_groups_free(&totals->direct);
	gj_groups_free(&totals->deferred);
	gj_run_free(totals->pool->memory.run, totals);
}

void
gj_totals_flush(GjRun *run, GjTotalsPool *pool)
{
	GjTotals *all = take_idle(pool);
	GjTotals *other;

	if (all == NULL)
		return;
	all->run = run;
	while ((other = take_idle(pool)) != NULL)
	{
		merge_any(all, other->direct.entries, other->direct.count);
		merge_any(all, other->deferred.entries, other->deferred.count);
		destroy(other);
	}
	gj_deferred_settle(run, &all->deferred, merge_direct, all);
	write_out(all);
	destroy(all);
}
