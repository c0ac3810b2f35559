/*
 * fallback.c
 *		Stopping a node, timing its blocks, and holding a probe's matches until the last has come.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "nodes/shared/exec/join_state.h"
#include "nodes/shared/plan/rates.h"
#include "support/clock.h"
#include "support/settings.h"

/* A process may hold this much of matches. A block with more is tried again with fewer rows. */
#define USUAL_HELD_BYTES ((size_t) 32 << 20)
#define SHRINKAGE 8

/* More than that is held only within this share of the limit on the inner rows. */
#define LIMIT_SHARE 8

/* The engine must be this many times as slow as the native plan before the node gives way. */
#define LOSING_RATIO 1.25

/* A smaller block, or a shorter delay, says more of the scheduler than of the join. */
#define LEAST_TIMED_ROWS 64
#define SLACK_SECONDS 5e-3

/* The node joins an unsupported outer row itself only if that should be so many times as fast. */
#define STRAY_MARGIN 4

/* Loading a match and testing the query's conditions on it. */
#define DROPPED_MATCH_SECONDS 100e-9

void
gj_stop(GjJoinState *join_state, GjNativeReason reason)
{
	Assert(join_state->fallback.exists);
	join_state->fallback.stop = Max(join_state->fallback.stop, reason);
}

bool
gj_is_stopped(GjJoinState *join_state)
{
	if (unlikely(gj_job_has_failed(join_state)))
		gj_stop(join_state, GJ_NATIVE_REFUSED);
	return join_state->fallback.stop != GJ_NATIVE_NONE;
}

void
gj_give_back_row(GjJoinState *join_state)
{
	/* If the matches of a single row are too many to hold, a smaller block cannot help. */
	if (join_state->fallback.stop == GJ_NATIVE_MANY_MATCHES && join_state->block.count == 1)
		join_state->fallback.diverted++;
	gj_row_queue_give_back(&join_state->fallback.queue);
	join_state->block.last = false;
}

bool
gj_strays_are_diverted(const GjJoinState *join_state)
{
	return join_state->fallback.exists &&
		   (join_state->fallback.is_forced || STRAY_MARGIN * (double) gj_inner_rows(join_state) *
													  join_state->plan.options.forecast.stray_pair >
												  join_state->fallback.native_row);
}

void
gj_divert_row(GjJoinState *join_state)
{
	gj_row_queue_give_back(&join_state->fallback.queue);
	join_state->fallback.diverted++;
}

void
gj_give_back_unblocked_rows(GjJoinState *join_state)
{
	GjMatchSide *side = &join_state->sides[GJ_OUTER];

	if (join_state->self.step != GJ_SELF_OFF)
	{
		while (gj_self_join_fetch(join_state) != 0)
			gj_give_back_row(join_state);
		gj_row_queue_close(&join_state->fallback.queue);
		join_state->self.step = GJ_SELF_OFF;
	}
	while (join_state->partners.taken < join_state->partners.own_count ||
		   (side->peeked && !TupIsNull(side->next_row)))
		if (gj_fetch_outer_row(join_state))
			gj_give_back_row(join_state);
	join_state->self.may_probe = false;
}

/* The seconds of the engine for each row of the block, if the block ended here. */
static double
measured_row_seconds(const GjJoinState *join_state)
{
	const GjForecast *forecast = &join_state->plan.options.forecast;

	return Min(forecast->engine_row, GJ_OUTER_ROW_SECONDS) +
		   (double) join_state->inner.rows[GJ_ROW_UNSUPPORTED] * forecast->stray_pair +
		   (join_state->fallback.block_seconds - SLACK_SECONDS) / Max(join_state->block.count, 1);
}

/* Outer rows with many pairs differ too much to compare, and the engine is quicker at each pair. */
static bool
is_losing(const GjJoinState *join_state, double row_seconds)
{
	if (join_state->plan.options.forecast.has_heavy_rows && !join_state->fallback.drops_matches)
		return false;
	return !join_state->fallback.is_forced && join_state->self.step == GJ_SELF_OFF &&
		   row_seconds > LOSING_RATIO * join_state->fallback.native_row;
}

bool
gj_may_fill_block(GjJoinState *join_state)
{
	GjFallback *fallback = &join_state->fallback;
	GjBlock *block = &join_state->block;

	if (!fallback->exists)
		return true;
	if (gj_is_stopped(join_state) || fallback->diverted > 0)
		return false;
	if (block->count >= LEAST_TIMED_ROWS && fallback->block_seconds > SLACK_SECONDS)
		fallback->engine_row = measured_row_seconds(join_state);
	if (!block->last && block->count > 0 && join_state->self.step == GJ_SELF_OFF)
	{
		if (join_state->fallback.is_forced && gj_debug_switch_rows > 0)
			gj_stop(join_state, GJ_NATIVE_DEBUG);
		else if (is_losing(join_state, fallback->engine_row))
			gj_stop(join_state, GJ_NATIVE_FASTER);
	}
	if (join_state->fallback.is_forced && gj_debug_switch_rows > 0)
		block->next_limit = Min(block->next_limit, gj_debug_switch_rows);
	fallback->blocks++;
	fallback->block_seconds = 0;
	return fallback->stop == GJ_NATIVE_NONE;
}

/* Takes one batch. The wait for the first block does not count, since that builds the index. */
static int64
next_batch(GjJoinState *join_state, const char **rows)
{
	GjFallback *fallback = &join_state->fallback;
	double began = gj_seconds();
	int64 count = gj_is_stopped(join_state) ? 0 : gj_client_next(join_state->job, rows);

	if (fallback->blocks > 1)
		fallback->block_seconds += gj_seconds() - began;
	if (fallback->drops_matches && count > 0)
	{
		fallback->block_seconds += (double) count * DROPPED_MATCH_SECONDS;

		/* The block is given up only at twice the loss, as the native plan must do it again. */
		if (is_losing(join_state, measured_row_seconds(join_state) / 2))
		{
			fallback->engine_row = 2 * measured_row_seconds(join_state);
			gj_stop(join_state, GJ_NATIVE_FASTER);
		}
	}
	return gj_is_stopped(join_state) ? 0 : count;
}

/* It may hold more to have a match for every inner row, which one large polygon can well have. */
static size_t
most_held_bytes(const GjJoinState *join_state)
{
	size_t all_inner = join_state->inner.rows[GJ_ROW_USABLE] * join_state->job->ticket.result_bytes;
	size_t allowed =
		Min((size_t) join_state->sides[GJ_INNER].store.limit / LIMIT_SHARE, MaxAllocSize);

	return Max(USUAL_HELD_BYTES, Min(all_inner, allowed));
}

/* Makes room to hold so many bytes, or returns false. */
static bool
make_room(GjJoinState *join_state, size_t bytes)
{
	GjFallback *fallback = &join_state->fallback;
	size_t capacity = Min(2 * bytes, most_held_bytes(join_state));

	if (bytes <= fallback->held_capacity)
		return true;
	if (bytes > capacity ||
		(capacity > GJ_BLOCK_FREE_BYTES &&
		 !gj_client_ask_room(join_state->job, (int64) (capacity - fallback->held_capacity))))
		return false;
	fallback->held = fallback->held != NULL ? repalloc(fallback->held, capacity)
											: MemoryContextAlloc(join_state->job_context, capacity);
	fallback->held_capacity = capacity;
	return true;
}

/* Fetches the long positions of a self probe's matches, while the engine works on the rest. */
static void
detoast_matches(GjJoinState *join_state, const GjMatch *matches, int64 count)
{
	if (join_state->self.step != GJ_SELF_PROBING || !join_state->plan.options.detoast ||
		gj_position_bytes(join_state->spec.element, join_state->inner.format.dims) <
			TOAST_TUPLE_THRESHOLD)
		return;
	for (int64 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(join_state->css.ss.ps.ps_ExprContext);
		gj_join_state_load(join_state, GJ_INNER, matches[i].left_id);
		gj_join_state_load(join_state, GJ_INNER, matches[i].right_id);
	}
}

/* Takes all of a probe's matches. Returns their number, or -1 if they cannot be held. */
static int64
hold_matches(GjJoinState *join_state)
{
	size_t match_bytes = join_state->job->ticket.result_bytes;
	const char *batch;
	int64 held = 0;

	for (int64 count; (count = next_batch(join_state, &batch)) > 0; held += count)
	{
		if (!make_room(join_state, (held + count) * match_bytes))
			return -1;
		memcpy(join_state->fallback.held + held * match_bytes, batch, count * match_bytes);
		detoast_matches(join_state, (const GjMatch *) batch, count);
	}
	return held;
}

/* Sizes the next block by this one's matches, or gives this one up if they were too many. */
static void
fit_next_block(GjJoinState *join_state, int64 held)
{
	GjBlock *block = &join_state->block;
	double bytes = (double) Max(held, 1) * (double) join_state->job->ticket.result_bytes;
	double rows = held < 0 ? (double) block->count / SHRINKAGE
						   : block->count * (double) USUAL_HELD_BYTES / 2 / bytes;

	block->next_limit = (int32) Max(Min(rows, block->next_limit), 1);
	if (held < 0)
		gj_stop(join_state, GJ_NATIVE_MANY_MATCHES);
}

int64
gj_fallback_next(GjJoinState *join_state, const char **rows)
{
	GjFallback *fallback = &join_state->fallback;
	GjBlock *block = &join_state->block;
	int64 count = fallback->holds_matches ? hold_matches(join_state) : next_batch(join_state, rows);

	block->probing = !fallback->holds_matches && count > 0;
	if (fallback->holds_matches)
		*rows = fallback->held;
	if (join_state->self.step == GJ_SELF_PROBING)
		return gj_self_join_secure(join_state, count);
	if (fallback->holds_matches)
		fit_next_block(join_state, count);
	block->is_abandoned = gj_is_stopped(join_state);
	return block->is_abandoned ? 0 : count;
}

void
gj_fallback_release(GjFallback *fallback)
{
	fallback->held = NULL;
	fallback->held_capacity = 0;
	fallback->blocks = 0;
}

void
gj_vote_init(GjVote *vote)
{
	BarrierInit(&vote->barrier, 0);
	vote->failed = false;
}

bool
gj_vote_enter(GjVote *vote)
{
	if (BarrierAttach(&vote->barrier) == 0)
		return true;
	BarrierDetach(&vote->barrier);
	return false;
}

void
gj_vote_abstain(GjVote *vote)
{
	BarrierDetach(&vote->barrier);
}

bool
gj_vote_cast(GjVote *vote, bool succeeded)
{
	bool is_elected;

	if (!succeeded)
		vote->failed = true;
	is_elected = BarrierArriveAndWait(&vote->barrier, PG_WAIT_EXTENSION);
	BarrierDetach(&vote->barrier);
	return is_elected;
}
