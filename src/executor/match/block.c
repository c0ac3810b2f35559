/*
 * block.c
 *		One participant's block of outer rows, and its probes.
 *
 * A large block pays for the round trip and fills a GPU. A small first one gives a LIMIT its rows
 * soon, and leaves some outer rows for the other participants.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "executor/match/records.h"

#define MOST_ROWS (128 * 1024)
#define MOST_BYTES ((int64) 128 << 20) /* of tuples and records together */

/* Long positions are slow to read, and the engine has nothing to do until a block is full. */
#define MOST_RECORD_BYTES ((size_t) 24 << 20)
#define GROWTH 8

/* The share of the memory limit that one participant's block may take. */
#define LIMIT_SHARE 32

/* Sends the row last begun, unless the engine has nothing that it could meet. */
static void
send_row(GjMatcher *matcher, int32 index)
{
	GjBlock *block = &matcher->block;
	GjOuterRow *row = &block->rows[index];

	if (matcher->inner.rows[GJ_ROW_USABLE] == 0)
		return;
	if (block->sent == 0 || (matcher->spec.flags & GJ_ROW_RADIUS))
		block->reach = gj_row_reach(matcher, row);
	row->sure = block->reach.sure;
	gj_record_commit(matcher, GJ_OUTER, index, block->reach.possible);
	block->sent++;
}

/* Returns false if there is no other row. */
static bool
add_row(GjMatcher *matcher)
{
	GjBlock *block = &matcher->block;
	GjMatchSide *side = &matcher->sides[GJ_OUTER];
	int64 handle = 0;
	GjRowClass class;

	if (matcher->self.step == GJ_SELF_OFF ? !gj_fetch_outer_row(matcher)
										  : (handle = gj_self_join_fetch(matcher)) == 0)
		return false;
	class = gj_record_begin(matcher, GJ_OUTER);
	if (handle == 0)
		handle = gj_side_store(side, class);
	if (unlikely(block->count == block->capacity))
	{
		block->capacity *= 2;
		block->rows = repalloc(block->rows, block->capacity * sizeof(GjOuterRow));
	}
	block->rows[block->count] =
		(GjOuterRow){.handle = handle, .class = class, .length = side->gauge.length};
	if (class == GJ_ROW_USABLE)
		send_row(matcher, block->count);
	block->class_counts[class]++;
	block->count++;
	return true;
}

int32
gj_block_begin(GjMatcher *matcher, int32 most_rows)
{
	GjBlock *block = &matcher->block;
	int32 limit = block->next_limit;

	block->rows_before += block->count;
	block->count = 0;
	block->next_limit = (int32) Min((int64) limit * GROWTH, PG_INT32_MAX);
	return Max(Min(most_rows, limit), 1);
}

int64
gj_block_most_bytes(const GjMatcher *matcher)
{
	return Min(matcher->sides[GJ_INNER].store.limit / LIMIT_SHARE, MOST_BYTES);
}

bool
gj_block_ask_room(GjMatcher *matcher, int64 bytes)
{
	int64 more = Max(bytes - GJ_BLOCK_FREE_BYTES - matcher->block_bytes, GJ_BLOCK_FREE_BYTES);

	if (!gj_job_ask_room(matcher->job, more))
		return false;
	matcher->block_bytes += more;
	return true;
}

bool
gj_block_fill(GjMatcher *matcher, int64 most_rows, int64 node_row_bytes)
{
	GjBlock *block = &matcher->block;
	GjMatchSide *side = &matcher->sides[GJ_OUTER];
	int32 rows = gj_block_begin(matcher, (int32) Min(most_rows, MOST_ROWS));
	int64 bytes = gj_block_most_bytes(matcher);
	int64 row_bytes = (int64) sizeof(GjOuterRow) + node_row_bytes;
	size_t position_bytes = gj_position_bytes(matcher->spec.element, matcher->inner.shape.dims);

	rows = (int32) Min((size_t) rows, MOST_RECORD_BYTES / Max(position_bytes, 1));
	gj_store_clear(&side->store);
	memset(block->class_counts, 0, sizeof(block->class_counts));
	while (!block->last && block->count < rows &&
		   block->store.bytes + (int64) (block->sent * side->writer.record_bytes) <= bytes &&
		   gj_block_may_hold(matcher, block->store.bytes + block->count * row_bytes))
		block->last = !add_row(matcher);
	gj_side_pause(side);
	return block->count > 0;
}

void
gj_block_set_aside(GjMatcher *matcher)
{
	GjBlock *block = &matcher->block;
	GjStore *store = &matcher->sides[GJ_OUTER].store;
	GjSpareBlock spare = block->spare;

	block->spare = (GjSpareBlock){block->rows, block->capacity, store->context};
	block->rows = spare.rows;
	block->capacity = spare.capacity;
	store->context = spare.context;
}

void
gj_block_stand_in(GjMatcher *matcher)
{
	GjBlock *block = &matcher->block;

	block->rows[0] = (GjOuterRow){.class = GJ_ROW_USABLE, .length = matcher->inner.longest};
	block->rows[0].sure = gj_row_reach(matcher, &block->rows[0]).sure;
	block->count = 1;
}

void
gj_block_send_again(GjMatcher *matcher, int32 index)
{
	ResetExprContext(matcher->css.ss.ps.ps_ExprContext);
	gj_matcher_load(matcher, GJ_OUTER, matcher->block.rows[index].handle);
	if (gj_record_begin(matcher, GJ_OUTER) != GJ_ROW_USABLE)
		elog(ERROR, "the position of an outer row has changed");
	send_row(matcher, index);
}

void
gj_block_probe(GjMatcher *matcher, int64 k)
{
	GjBlock *block = &matcher->block;

	gj_side_pause(&matcher->sides[GJ_OUTER]);
	block->probing = block->sent > 0;
	block->sent = 0;
	if (!block->probing)
		return;
	gj_writer_flush(&matcher->sides[GJ_OUTER].writer);
	gj_job_probe(matcher->job, k);
}

int64
gj_block_next(GjMatcher *matcher, const char **rows)
{
	int64 count = matcher->block.probing ? gj_job_next(matcher->job, rows) : 0;

	matcher->block.probing = count > 0;
	if (matcher->self.step == GJ_SELF_PROBING)
		gj_self_join_advance(matcher, count == 0);
	return count;
}
