/*
 * rows.c
 *		The rows of a GpuHashJoin.
 *
 * For each block of outer rows come the engine's pairs, and then the rows that matched nothing.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "nodes/hash/exec/inner.h"
#include "nodes/hash/exec/outer.h"
#include "nodes/shared/exec/project.h"
#include "support/ensure.h"

/* An outer row whose matches all fail the conditions asks for this many times as many. */
#define K_GROWTH 16

/* Stored rows lie anywhere, so they are fetched this many pairs ahead. */
#define PREFETCH_PAIRS 12

static inline int64
inner_id(const char *pair)
{
	int64 id;

	memcpy(&id, pair + sizeof(int32), sizeof(id));
	return id;
}

static inline void
load_pair(GjHashJoinState *join, const char *pair, int32 row)
{
	int64 id;

	gj_hash_load_outer(join, row);
	if (join->sides[GJ_INNER].count == 0)
		return;
	if ((size_t) (join->end - pair) > PREFETCH_PAIRS * join->pair_bytes &&
		gj_id_is_handle(id = inner_id(pair + PREFETCH_PAIRS * join->pair_bytes)))
		gj_store_prefetch(&join->join_state.sides[GJ_INNER].store, id);
	gj_hash_load_inner(join, inner_id(pair));
}

static inline bool
conditions_hold(GjHashJoinState *join, ExprContext *context)
{
	join->join_state.operator_calls += join->recheck != NULL;
	return ExecQual(join->recheck, context) && ExecQual(join->join_filter, context);
}

static bool
fetch_batch(GjHashJoinState *join)
{
	GjJoinState *join_state = &join->join_state;
	const char *pairs;
	int64 count;

	while ((count = gj_block_next(join_state, &pairs)) == 0)
	{
		if (join->k == 0 || join_state->block.is_abandoned || !gj_hash_send_refused(join))
			return false;
		join->k =
			join->k * K_GROWTH < join_state->inner.rows[GJ_ROW_USABLE] ? join->k * K_GROWTH : 0;
		gj_block_probe(join_state, join->k);
	}
	join->next = pairs;
	join->end = pairs + count * join->pair_bytes;
	return true;
}

static inline TupleTableSlot *
next_pair(GjHashJoinState *join)
{
	PlanState *state = &join->join_state.css.ss.ps;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && (join->next < join->end || fetch_batch(join)))
	{
		const char *pair = join->next;
		int32 row = *(const int32 *) pair;

		CHECK_FOR_INTERRUPTS();
		GJ_ENSURE((uint32) row < (uint32) join->join_state.block.count);
		join->next += join->pair_bytes;
		if (join->wants_one && join->outer.matched[row])
			continue;
		gj_reset_row_memory(state->ps_ExprContext);
		load_pair(join, pair, row);
		if (conditions_hold(join, state->ps_ExprContext))
		{
			join->outer.matched[row] = true;
			slot = join->type == JOIN_ANTI ? NULL : gj_join_state_project(&join->join_state);
		}
		else if (join->k > 0)
			join->outer.refusals[row]++;
	}
	return slot;
}

static TupleTableSlot *
next_unmatched_row(GjHashJoinState *join)
{
	PlanState *state = &join->join_state.css.ss.ps;
	TupleTableSlot *slot = NULL;

	for (; slot == NULL && join->row < join->join_state.block.count; join->row++)
	{
		if (join->outer.matched[join->row])
			continue;
		CHECK_FOR_INTERRUPTS();
		gj_reset_row_memory(state->ps_ExprContext);
		gj_hash_load_outer(join, join->row);
		slot = gj_join_state_project(&join->join_state);
	}
	return slot;
}

static bool
begin_block(GjHashJoinState *join)
{
	GjJoinState *join_state = &join->join_state;

	if (join_state->fallback.stop != GJ_NATIVE_NONE || !gj_join_state_build(join_state) ||
		(!IS_OUTER_JOIN(join->type) && join_state->inner.rows[GJ_ROW_USABLE] == 0) ||
		!gj_hash_fill_block(join))
		return false;
	join->k = join->probes_again;
	gj_block_probe(join_state, join->k);
	return true;
}

TupleTableSlot *
gj_hash_join_next(CustomScanState *node)
{
	GjHashJoinState *join = (GjHashJoinState *) node;
	TupleTableSlot *slot;

	for (;;)
		if (likely(join->step == GJ_HASH_PAIRS))
		{
			if ((slot = next_pair(join)) != NULL)
				return slot;
			gj_join_state_load_nulls(&join->join_state, GJ_INNER);
			join->row = 0;
			join->step = GJ_HASH_FILL;
			if (join->join_state.block.is_abandoned)
				gj_hash_give_back_block(join);
			else if (IS_OUTER_JOIN(join->type))
				join->step = GJ_HASH_UNMATCHED;
		}
		else if (join->step == GJ_HASH_UNMATCHED)
		{
			if ((slot = next_unmatched_row(join)) != NULL)
				return slot;
			join->step = GJ_HASH_FILL;
		}
		else if (begin_block(join))
			join->step = GJ_HASH_PAIRS;
		else
			return gj_join_state_finish(&join->join_state);
}
