/*
 * block.c
 *		One process's block of outer rows, and its probes.
 *
 * A block is filled, probed, and then read until gj_block_next() returns 0. The node may then
 * send some rows again for another probe, or fill the next block. A process waits only for the
 * engine, never for another backend.
 */
#include "postgres.h"

#include "nodes/shared/exec/records.h"
#include "support/ensure.h"

#define MOST_ROWS (128 * 1024)
#define MOST_BYTES ((int64) 128 << 20) /* of tuples and records together */

/* Long positions are slow to read, and the engine has nothing to do until a block is full. */
#define MOST_RECORD_BYTES ((size_t) 24 << 20)
#define GROWTH 8

/* The share of the memory limit that one participant's block may take. */
#define LIMIT_SHARE 32

/* Sends the row last given to gj_record_begin(), unless no inner row is usable. */
static void
send_row(GjJoinState *join_state, int32 index)
{
	GjBlock *block = &join_state->block;
	GjOuterRow *row = &block->rows[index];

	if (join_state->inner.rows[GJ_ROW_USABLE] == 0)
		return;
	if (block->sent == 0 || (join_state->spec.flags & GJ_ROW_RADIUS))
		block->radii = gj_row_radii(join_state, row);
	Assert(block->radii.sure <= block->radii.possible);
	row->sure = block->radii.sure;
	gj_record_commit(join_state, GJ_OUTER, index, block->radii.possible);
	block->sent++;
}

/* Adds the next outer row to the block, or returns false if there is none. */
static bool
add_row(GjJoinState *join_state)
{
	GjBlock *block = &join_state->block;
	GjMatchSide *side = &join_state->sides[GJ_OUTER];
	int64 handle = 0;
	GjRowClass class;

	if (join_state->self.step == GJ_SELF_OFF ? !gj_fetch_outer_row(join_state)
											 : (handle = gj_self_join_fetch(join_state)) == 0)
		return false;
	class = gj_record_begin(join_state, GJ_OUTER);
	if (unlikely(class == GJ_ROW_UNSUPPORTED) && join_state->fallback.diverts_strays &&
		gj_strays_are_diverted(join_state))
	{
		gj_divert_row(join_state);
		return true;
	}
	if (handle == 0)
		handle = gj_side_store(side, class);
	if (unlikely(block->count == block->capacity))
	{
		block->capacity *= 2;
		block->rows = repalloc(block->rows, block->capacity * sizeof(GjOuterRow));
	}
	block->rows[block->count] =
		(GjOuterRow){.handle = handle, .class = class, .length = side->position_reader.length};
	if (class == GJ_ROW_USABLE)
		send_row(join_state, block->count);
	block->class_counts[class]++;
	block->count++;
	return true;
}

int32
gj_block_begin(GjJoinState *join_state, int32 most_rows)
{
	GjBlock *block = &join_state->block;
	bool may_fill = gj_may_fill_block(join_state);
	int32 limit = block->next_limit;

	block->rows_before += block->count;
	block->count = 0;
	block->is_abandoned = false;
	if (!may_fill)
		return 0;
	block->next_limit = (int32) Min((int64) limit * GROWTH, PG_INT32_MAX);
	return Max(Min(most_rows, limit), 1);
}

int64
gj_block_most_bytes(const GjJoinState *join_state)
{
	return Min(join_state->sides[GJ_INNER].store.limit / LIMIT_SHARE, MOST_BYTES);
}

bool
gj_block_ask_room(GjJoinState *join_state, int64 bytes)
{
	int64 more = Max(bytes - GJ_BLOCK_FREE_BYTES - join_state->block_bytes, GJ_BLOCK_FREE_BYTES);

	if (!gj_client_ask_room(join_state->job, more))
		return false;
	join_state->block_bytes += more;
	return true;
}

bool
gj_block_fill(GjJoinState *join_state, int64 most_rows, int64 node_row_bytes)
{
	GjBlock *block = &join_state->block;
	GjMatchSide *side = &join_state->sides[GJ_OUTER];
	int32 rows = gj_block_begin(join_state, (int32) Min(most_rows, MOST_ROWS));
	const int64 *diverted = &join_state->fallback.diverted;
	int64 bytes = gj_block_most_bytes(join_state);
	int64 row_bytes = (int64) sizeof(GjOuterRow) + node_row_bytes;
	size_t position_bytes =
		gj_position_bytes(join_state->spec.element, join_state->inner.format.dims);

	rows = (int32) Min((size_t) rows, MOST_RECORD_BYTES / Max(position_bytes, 1));
	gj_store_clear(&side->store);
	memset(block->class_counts, 0, sizeof(block->class_counts));
	while (!block->last && block->count + *diverted < rows && !gj_job_has_failed(join_state) &&
		   block->store.bytes + (int64) (block->sent * side->writer.record_bytes) +
				   side->shape_writer.bytes <=
			   bytes &&
		   gj_block_may_hold(join_state, block->store.bytes + block->count * row_bytes))
		block->last = !add_row(join_state);
	gj_side_pause(side);
	(void) gj_is_stopped(join_state);
	return block->count > 0;
}

void
gj_block_set_aside(GjJoinState *join_state)
{
	GjBlock *block = &join_state->block;
	GjStore *store = &join_state->sides[GJ_OUTER].store;
	GjSpareBlock spare = block->spare;

	block->spare = (GjSpareBlock){block->rows, block->capacity, store->context};
	block->rows = spare.rows;
	block->capacity = spare.capacity;
	store->context = spare.context;
}

void
gj_block_stand_in(GjJoinState *join_state)
{
	GjBlock *block = &join_state->block;

	Assert(join_state->self.step == GJ_SELF_PROBING);
	block->rows[0] = (GjOuterRow){.class = GJ_ROW_USABLE, .length = join_state->inner.longest};
	block->rows[0].sure = gj_row_radii(join_state, &block->rows[0]).sure;
	block->count = 1;
}

void
gj_block_send_again(GjJoinState *join_state, int32 index)
{
	GJ_ENSURE(index >= 0 && index < join_state->block.count);
	ResetExprContext(join_state->css.ss.ps.ps_ExprContext);
	gj_join_state_load(join_state, GJ_OUTER, join_state->block.rows[index].handle);
	if (gj_record_begin(join_state, GJ_OUTER) != GJ_ROW_USABLE)
		elog(ERROR, "the position of an outer row has changed");
	send_row(join_state, index);
}

void
gj_block_probe(GjJoinState *join_state, int64 k)
{
	GjBlock *block = &join_state->block;

	gj_side_pause(&join_state->sides[GJ_OUTER]);
	block->probing = block->sent > 0;
	block->sent = 0;
	if (!block->probing)
		return;
	gj_writer_flush(&join_state->sides[GJ_OUTER].writer);
	gj_shape_writer_flush(&join_state->sides[GJ_OUTER].shape_writer);
	gj_client_probe(join_state->job, k);
}

int64
gj_block_next(GjJoinState *join_state, const char **rows)
{
	int64 count = 0;

	if (join_state->block.probing && join_state->fallback.exists)
		return gj_fallback_next(join_state, rows);
	if (join_state->block.probing)
		count = gj_client_next(join_state->job, rows);
	join_state->block.probing = count > 0;
	if (join_state->self.step == GJ_SELF_PROBING)
		gj_self_join_advance(join_state, count == 0);
	return count;
}
