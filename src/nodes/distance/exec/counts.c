/*
 * counts.c
 *		From the pairs of each outer row to the values of count(*) and count(column).
 */
#include "postgres.h"

#include "nodes/distance/exec/counts.h"

GjRowCounts *
gj_row_counts_create(GjJoinState *join_state, List *arguments)
{
	TupleTableSlot *slot = join_state->css.ss.ss_ScanTupleSlot;
	int first = slot->tts_tupleDescriptor->natts - list_length(arguments);
	GjRowCounts *counts = palloc(sizeof(GjRowCounts));
	ListCell *cell;

	*counts = (GjRowCounts){.counters = palloc(list_length(arguments) * sizeof(GjCounter)),
							.count = list_length(arguments),
							.values = slot->tts_values + first,
							.nulls = slot->tts_isnull + first,
							.tallies = palloc(0)};
	foreach (cell, arguments)
	{
		const Var *column = lfirst_node(Var, cell);
		GjCounter *counter = &counts->counters[foreach_current_index(cell)];

		*counter = (GjCounter){.side = -1};
		if (column == NULL)
			continue;
		counter->is_null = &slot->tts_isnull[column->varattno - 1];
		counter->side = counter->is_null < join_state->sides[GJ_INNER].nulls ? GJ_OUTER : GJ_INNER;
		counts->reads[counter->side] = true;
	}
	return counts;
}

void
gj_row_counts_clear(GjRowCounts *counts, int32 rows)
{
	size_t bytes = (size_t) rows * (counts->count + 1) * sizeof(int64);

	if (rows > counts->capacity)
	{
		counts->tallies = repalloc_huge(counts->tallies, bytes);
		counts->capacity = rows;
	}
	memset(counts->tallies, 0, bytes);
}

void
gj_row_counts_release(GjRowCounts *counts)
{
	counts->tallies = repalloc(counts->tallies, 0);
	counts->capacity = 0;
}

void
gj_row_counts_add(GjRowCounts *counts, int64 row)
{
	int64 *tally = gj_row_tally(counts, row);

	tally[0]++;
	for (int i = 0; i < counts->count; i++)
		if (counts->counters[i].side == GJ_INNER)
			tally[1 + i] += *counts->counters[i].is_null;
}

void
gj_row_counts_take(GjRowCounts *counts, int64 row, bool left_join)
{
	const int64 *tally = gj_row_tally(counts, row);
	int64 rows = Max(tally[0], left_join);

	counts->has_result |= rows > 0;
	for (int i = 0; i < counts->count; i++)
	{
		GjCounter *counter = &counts->counters[i];

		if (counter->side == GJ_INNER)
			counter->total += tally[0] - tally[1 + i];
		else if (counter->is_null == NULL || !*counter->is_null)
			counter->total += rows;
	}
}

void
gj_row_counts_take_joined(GjRowCounts *counts)
{
	counts->has_result = true;
	for (int i = 0; i < counts->count; i++)
		counts->counters[i].total +=
			counts->counters[i].is_null == NULL || !*counts->counters[i].is_null;
}

bool
gj_row_counts_store(GjRowCounts *counts)
{
	if (!counts->has_result)
		return false;
	for (int i = 0; i < counts->count; i++)
	{
		counts->values[i] = Int64GetDatum(counts->counters[i].total);
		counts->nulls[i] = false;
		counts->counters[i].total = 0;
	}
	counts->has_result = false;
	return true;
}
