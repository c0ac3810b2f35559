/*
 * outer.c
 *		Reading a GpuHashJoin's outer rows into a block, and sending their keys.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "nodes/hash/exec/outer.h"

/* The most rows in a block: enough to fill a GPU, and few enough to stay in a cache. */
#define MOST_ROWS (256 * 1024)

/* The bytes allowed for an outer row apart from its columns: its record, key and flags. */
#define ROW_BYTES 48

static void *
replace_array(GjHashJoinState *join, void *array, size_t bytes)
{
	if (array != NULL)
		pfree(array);
	return MemoryContextAlloc(join->join_state.css.ss.ps.state->es_query_cxt, bytes);
}

static void
make_room(GjHashJoinState *join, int32 rows)
{
	GjOuterRows *outer = &join->outer;
	size_t cells = (size_t) rows * join->sides[GJ_OUTER].count;

	outer->capacity = rows;
	outer->values = replace_array(join, outer->values, cells * sizeof(Datum));
	outer->nulls = replace_array(join, outer->nulls, cells);
	outer->matched = replace_array(join, outer->matched, rows);
	if (!join->probes_again)
		return;
	outer->keys = replace_array(join, outer->keys, (size_t) rows * join->equality.key_bytes);
	outer->refusals = replace_array(join, outer->refusals, rows * sizeof(int32));
}

static pg_noinline void
copy_references(GjHashJoinState *join)
{
	const GjHashSide *kept = &join->sides[GJ_OUTER];
	const GjMatchSide *side = &join->join_state.sides[GJ_OUTER];
	MemoryContext caller = MemoryContextSwitchTo(join->outer.context);

	for (int i = 0; i < kept->count; i++)
	{
		int column = kept->columns[i];

		if (kept->lengths[i] != 0 && !side->nulls[column])
			side->values[column] = datumCopy(side->values[column], false, kept->lengths[i]);
	}
	MemoryContextSwitchTo(caller);
}

static inline void
keep_row(GjHashJoinState *join, int32 row)
{
	const GjHashSide *kept = &join->sides[GJ_OUTER];
	const GjMatchSide *side = &join->join_state.sides[GJ_OUTER];
	size_t first = (size_t) row * kept->count;

	Assert(row < join->outer.capacity);
	if (!kept->by_value)
		copy_references(join);
	for (int i = 0; i < kept->count; i++)
	{
		join->outer.values[first + i] = side->values[kept->columns[i]];
		join->outer.nulls[first + i] = side->nulls[kept->columns[i]];
	}
}

/* Completes and sends a row's record. Its key must already be in the writer's next record. */
static inline void
send_row(GjHashJoinState *join, GjRowWriter *writer, int32 row)
{
	memcpy(writer->record + join->equality.key_bytes, &row, sizeof(row));
	gj_writer_commit(writer, 0);
	join->join_state.block.sent++;
}

static inline void
add_row(GjHashJoinState *join, GjRowWriter *writer)
{
	GjJoinState *join_state = &join->join_state;
	size_t key_bytes = join->equality.key_bytes;
	int32 row = join_state->block.count;

	if (join_state->inner.rows[GJ_ROW_USABLE] > 0 &&
		gj_pack_key(&join->sides[GJ_OUTER].packer, join_state->css.ss.ps.ps_ExprContext,
					gj_writer_reserve(writer, 0)))
	{
		if (join->probes_again)
			memcpy(join->outer.keys + row * key_bytes, writer->record, key_bytes);
		send_row(join, writer, row);
	}
	else if (!IS_OUTER_JOIN(join->type))
		return;
	keep_row(join, row);
	join_state->block.count++;
}

/* Whether the copies of values passed by reference leave room for another row in the block. */
static inline bool
may_copy_more(GjHashJoinState *join, size_t array_bytes, size_t most_bytes)
{
	size_t bytes = MemoryContextMemAllocated(join->outer.context, false);

	return bytes <= most_bytes &&
		   gj_block_may_hold(&join->join_state, (int64) (array_bytes + bytes));
}

bool
gj_hash_fill_block(GjHashJoinState *join)
{
	GjJoinState *join_state = &join->join_state;
	GjBlock *block = &join_state->block;
	GjOuterRows *outer = &join->outer;
	const GjHashSide *kept = &join->sides[GJ_OUTER];
	GjRowWriter *writer = gj_hash_writer(join, GJ_OUTER);

	/* Half of a block's memory is for the arrays, and half for the values that they point to. */
	size_t bytes = gj_block_most_bytes(join_state) / 2;
	size_t row_bytes = ROW_BYTES + kept->count * (sizeof(Datum) + sizeof(bool));
	int32 rows = gj_block_begin(join_state, (int32) Min(bytes / row_bytes, MOST_ROWS));

	if (block->last || rows == 0)
		return false;
	if (!gj_block_may_hold(join_state, (int64) (rows * row_bytes)))
		rows = (int32) ((GJ_BLOCK_FREE_BYTES + join_state->block_bytes) / 2 / row_bytes);
	MemoryContextReset(outer->context);
	if (rows > outer->capacity)
		make_room(join, rows);
	do
		if (gj_side_fetch(&join_state->sides[GJ_OUTER]))
			add_row(join, writer);
		else
			block->last = true;
	while (!block->last && block->count < rows && !gj_job_has_failed(join_state) &&
		   (kept->by_value || block->count == 0 || may_copy_more(join, rows * row_bytes, bytes)));

	memset(outer->matched, false, block->count);
	if (join->probes_again)
		memset(outer->refusals, 0, block->count * sizeof(int32));
	(void) gj_is_stopped(join_state);
	return block->count > 0;
}

void
gj_hash_give_back_block(GjHashJoinState *join)
{
	for (int32 row = 0; row < join->join_state.block.count; row++)
		if (!join->outer.matched[row])
		{
			gj_hash_load_outer(join, row);
			gj_give_back_row(&join->join_state);
		}
}

void
gj_hash_release_block(GjJoinState *join_state)
{
	GjHashJoinState *join = (GjHashJoinState *) join_state;

	make_room(join, 0);
	MemoryContextReset(join->outer.context);
}

bool
gj_hash_send_refused(GjHashJoinState *join)
{
	GjOuterRows *outer = &join->outer;
	GjRowWriter *writer = gj_hash_writer(join, GJ_OUTER);
	size_t key_bytes = join->equality.key_bytes;

	Assert(join->probes_again && join->k > 0);
	for (int32 row = 0; row < join->join_state.block.count; row++)
	{
		if (outer->refusals[row] == join->k)
		{
			memcpy(gj_writer_reserve(writer, 0), outer->keys + row * key_bytes, key_bytes);
			send_row(join, writer, row);
		}
		outer->refusals[row] = 0;
	}
	return join->join_state.block.sent > 0;
}
