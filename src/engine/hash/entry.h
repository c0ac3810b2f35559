/*
 * entry.h
 *		An entry: the running totals of one group of a join with fused aggregates, on either device.
 *
 * An entry is 64-bit words: its key, its number of rows, a bit for each aggregate that has seen a
 * value, and the low and high word of each aggregate.
 *
 * A probe row that matches many build rows does not visit them. It is deferred: totalled on its own
 * in an entry whose key names their run. deferred.c multiplies the two sides out later.
 */
#ifndef GPUJOIN_ENGINE_HASH_ENTRY_H
#define GPUJOIN_ENGINE_HASH_ENTRY_H

#include "engine/hash/table.h"

/* A probe row is deferred if more build rows than this have its key. */
#define GJ_SHORT_RUN 16

/* The words of an entry's key. */
enum
{
	GJ_ENTRY_HEAD, /* a bit for each NULL group column, and in the high half the run's length */
	GJ_ENTRY_RUN,  /* the run's address in the host's memory, or 0 if not deferred */
	GJ_ENTRY_GROUPS
};

/* The words of an entry's totals, which follow its key. */
enum
{
	GJ_TOTAL_ROWS,
	GJ_TOTAL_SEEN,
	GJ_TOTAL_STATES
};

#define GJ_MAX_KEY_WORDS (GJ_ENTRY_GROUPS + GJ_MAX_GROUP_COLUMNS)
#define GJ_MAX_ENTRY_WORDS (GJ_MAX_KEY_WORDS + GJ_TOTAL_STATES + 2 * GJ_MAX_AGGREGATES)

/* A row of the join, which counts times times. A side whose pointer is NULL has only NULLs. */
typedef struct GjJoinedRow
{
	const uint32_t *probe;
	const uint32_t *build;
	const uint32_t *deferred_run;
	uint32_t run_length;
	uint32_t times;
} GjJoinedRow;

GJ_INLINE int
gj_entry_key_words(const GjHashLayout *layout)
{
	return GJ_ENTRY_GROUPS + layout->group_count;
}

GJ_INLINE int
gj_entry_words(const GjHashLayout *layout)
{
	return gj_entry_key_words(layout) + GJ_TOTAL_STATES + 2 * layout->aggregate_count;
}

/*
 * Joins a probe record with the slot that it found, which may be empty. Returns how many rows that
 * makes: *row, and then the same with each following payload.
 */
GJ_INLINE uint32_t
gj_join_row(const GjHashLayout *layout, const GjHashTable *table, const uint32_t *record,
			uint32_t *slot, GjJoinedRow *row)
{
	uint32_t matches = gj_key_is_null(layout, GJ_SIDE_PROBE, record) ? 0 : slot[0];

	row->probe = record;
	row->build = row->deferred_run = NULL;
	row->run_length = 0;
	row->times = 1;
	if (matches == 0)
		return layout->type == GJ_JOIN_LEFT || layout->type == GJ_JOIN_ANTI;
	if (layout->payload_words == 0)
	{
		row->times = matches;
		return layout->type != GJ_JOIN_ANTI;
	}
	if (matches <= GJ_SHORT_RUN)
	{
		row->build = gj_slot_rows(layout, table, slot);
		return matches;
	}
	row->deferred_run = table->host_runs + (gj_slot_rows(layout, table, slot) - table->runs);
	row->run_length = matches;
	return 1;
}

/* Reads a column of a joined row into *value. Returns false if it is NULL. */
GJ_INLINE bool
gj_read_field(GjField field, const GjJoinedRow *row, int64_t *value)
{
	const uint32_t *words = field.side == GJ_SIDE_BUILD ? row->build : row->probe;

	*value = 0;
	if (words == NULL || (words[field.nulls_word] & field.null_bit) != 0)
		return false;
	*value = field.wide ? (int64_t) (words[field.word] | (uint64_t) words[field.word + 1] << 32)
						: (int32_t) words[field.word];
	return true;
}

GJ_INLINE void
gj_entry_key(const GjHashLayout *layout, const GjJoinedRow *row, uint64_t *key)
{
	uint64_t head = (uint64_t) row->run_length << 32;

	for (int i = 0; i < layout->group_count; i++)
	{
		int64_t value;

		head |= gj_read_field(layout->groups[i], row, &value) ? 0 : 1u << i;
		key[GJ_ENTRY_GROUPS + i] = (uint64_t) value;
	}
	key[GJ_ENTRY_HEAD] = head;
	key[GJ_ENTRY_RUN] = (uintptr_t) row->deferred_run;
}

GJ_INLINE uint64_t
gj_entry_hash(const GjHashLayout *layout, const uint64_t *key)
{
	uint64_t hash = gj_id_hash((int64_t) (key[GJ_ENTRY_HEAD] + key[GJ_ENTRY_RUN]));

	for (int i = 0; i < layout->group_count; i++)
		hash = gj_id_hash((int64_t) (hash ^ key[GJ_ENTRY_GROUPS + i]));
	return hash;
}

GJ_INLINE bool
gj_function_adds(int function)
{
	return function <= GJ_FUNCTION_SUM;
}

/* An aggregate's state before any row. A least or greatest value is in the low word alone. */
GJ_INLINE GjInt128
gj_state_empty(int function)
{
	GjInt128 state = {0, 0};

	if (!gj_function_adds(function))
		state.low = (uint64_t) (function == GJ_FUNCTION_MIN ? INT64_MAX : INT64_MIN);
	return state;
}

GJ_INLINE GjInt128
gj_state_of(int function, int64_t value, uint32_t times)
{
	GjInt128 state = {function == GJ_FUNCTION_COUNT_VALUES ? times : (uint64_t) value, 0};

	if (function == GJ_FUNCTION_SUM)
	{
		/* By halves, neither of whose products can overflow. */
		uint64_t low = (uint64_t) (uint32_t) value * times;
		int64_t high = (value >> 32) * times + (int64_t) (low >> 32);

		state.low *= times;
		state.high = high >> 32;
	}
	return state;
}

GJ_INLINE GjInt128
gj_state_combine(int function, GjInt128 a, GjInt128 b)
{
	if (!gj_function_adds(function))
		return ((int64_t) a.low < (int64_t) b.low) == (function == GJ_FUNCTION_MIN) ? a : b;
	a.low += b.low;
	a.high = (int64_t) ((uint64_t) a.high + (uint64_t) b.high + (a.low < b.low));
	return a;
}

GJ_INLINE GjInt128
gj_state_load(const uint64_t *totals, int aggregate)
{
	const uint64_t *words = &totals[GJ_TOTAL_STATES + 2 * aggregate];
	GjInt128 state = {words[0], (int64_t) words[1]};

	return state;
}

GJ_INLINE void
gj_state_store(uint64_t *totals, int aggregate, GjInt128 state)
{
	totals[GJ_TOTAL_STATES + 2 * aggregate] = state.low;
	totals[GJ_TOTAL_STATES + 2 * aggregate + 1] = (uint64_t) state.high;
}

GJ_INLINE void
gj_entry_init(const GjHashLayout *layout, uint64_t *entry, const uint64_t *key)
{
	uint64_t *totals = entry + gj_entry_key_words(layout);

	for (int word = 0; word < gj_entry_key_words(layout); word++)
		entry[word] = key[word];
	totals[GJ_TOTAL_ROWS] = totals[GJ_TOTAL_SEEN] = 0;
	for (int i = 0; i < layout->aggregate_count; i++)
		gj_state_store(totals, i, gj_state_empty(layout->functions[i]));
}

#endif
