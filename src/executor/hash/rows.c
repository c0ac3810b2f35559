/*
 * rows.c
 *		The rows of a GpuHashJoin.
 *
 * For each block of outer rows come the engine's pairs, and then the rows that matched nothing.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "executor/hash/inner.h"
#include "executor/hash/outer.h"
#include "executor/match/project.h"

/* When a row's matches have all been turned down, it asks for so many times as many. */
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
load_pair(GjHashJoin *join, const char *pair, int32 row)
{
	int64 id;

	gj_hash_load_outer(join, row);
	if (join->sides[GJ_INNER].count == 0)
		return;
	if ((size_t) (join->end - pair) > PREFETCH_PAIRS * join->pair_bytes &&
		gj_id_is_handle(id = inner_id(pair + PREFETCH_PAIRS * join->pair_bytes)))
		gj_store_prefetch(&join->matcher.sides[GJ_INNER].store, id);
	gj_hash_load_inner(join, inner_id(pair));
}

static inline bool
conditions_hold(GjHashJoin *join, ExprContext *context)
{
	join->matcher.operator_calls += join->recheck != NULL;
	return ExecQual(join->recheck, context) && ExecQual(join->join_filter, context);
}

static bool
fetch_batch(GjHashJoin *join)
{
	GjMatcher *matcher = &join->matcher;
	const char *pairs;
	int64 count;

	while ((count = gj_block_next(matcher, &pairs)) == 0)
	{
		if (join->k == 0 || !gj_hash_send_refused(join))
			return false;
		join->k = join->k * K_GROWTH < matcher->inner.rows[GJ_ROW_USABLE] ? join->k * K_GROWTH : 0;
		gj_block_probe(matcher, join->k);
	}
	join->next = pairs;
	join->end = pairs + count * join->pair_bytes;
	return true;
}

static inline TupleTableSlot *
next_pair(GjHashJoin *join)
{
	PlanState *state = &join->matcher.css.ss.ps;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && (join->next < join->end || fetch_batch(join)))
	{
		const char *pair = join->next;
		int32 row = *(const int32 *) pair;

		CHECK_FOR_INTERRUPTS();
		join->next += join->pair_bytes;
		if (join->wants_one && join->outer.matched[row])
			continue;
		gj_reset_row_memory(state->ps_ExprContext);
		load_pair(join, pair, row);
		if (conditions_hold(join, state->ps_ExprContext))
		{
			join->outer.matched[row] = true;
			slot = join->type == JOIN_ANTI ? NULL : gj_matcher_project(&join->matcher);
		}
		else if (join->k > 0)
			join->outer.refusals[row]++;
	}
	return slot;
}

static TupleTableSlot *
next_unmatched_row(GjHashJoin *join)
{
	PlanState *state = &join->matcher.css.ss.ps;
	TupleTableSlot *slot = NULL;

	for (; slot == NULL && join->row < join->matcher.block.count; join->row++)
	{
		if (join->outer.matched[join->row])
			continue;
		CHECK_FOR_INTERRUPTS();
		gj_reset_row_memory(state->ps_ExprContext);
		gj_hash_load_outer(join, join->row);
		slot = gj_matcher_project(&join->matcher);
	}
	return slot;
}

static bool
begin_block(GjHashJoin *join)
{
	GjMatcher *matcher = &join->matcher;

	if (!gj_matcher_build(matcher) ||
		(!IS_OUTER_JOIN(join->type) && matcher->inner.rows[GJ_ROW_USABLE] == 0) ||
		!gj_hash_fill_block(join))
		return false;
	join->k = join->probes_again;
	gj_block_probe(matcher, join->k);
	return true;
}

TupleTableSlot *
gj_hash_join_next(CustomScanState *node)
{
	GjHashJoin *join = (GjHashJoin *) node;
	TupleTableSlot *slot;

	for (;;)
		if (likely(join->step == GJ_HASH_PAIRS))
		{
			if ((slot = next_pair(join)) != NULL)
				return slot;
			gj_matcher_load_nulls(&join->matcher, GJ_INNER);
			join->row = 0;
			join->step = IS_OUTER_JOIN(join->type) ? GJ_HASH_UNMATCHED : GJ_HASH_FILL;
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
			return gj_matcher_finish(&join->matcher);
}
