/*
 * rows.c
 *		The rows of a GpuDistanceJoin.
 *
 * For each block of outer rows come the engine's matches, then the pairs that the engine cannot
 * see, and then the rows that matched nothing. The query's own expression decides every pair that
 * is not surely within the threshold. With fused counts the pairs give no rows, and the
 * block's counts come last.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "executor/distance/rows.h"
#include "executor/match/project.h"

/* When a row's nearest have all been turned down, it asks for so many times as many. */
#define K_GROWTH 32

#define PREFETCH_MATCHES 8

static inline void
load(GjDistanceJoin *join, GjSide side, int64 handle)
{
	if (join->loaded[side] == handle)
		return;
	if (handle != 0)
		gj_matcher_load(&join->matcher, side, handle);
	else
		gj_matcher_load_nulls(&join->matcher, side);
	join->loaded[side] = handle;
}

/* The matcher has put other rows in the scan tuple. */
static void
forget_loaded(GjDistanceJoin *join)
{
	join->loaded[GJ_INNER] = join->loaded[GJ_OUTER] = -1;
}

/* Returns NULL if a filter rejects the row. An inner handle of 0 stands for NULLs. */
static TupleTableSlot *
project(GjDistanceJoin *join, const GjOuterRow *outer, int64 inner)
{
	if (join->returns[GJ_OUTER])
		load(join, GJ_OUTER, outer->handle);
	if (join->returns[GJ_INNER])
		load(join, GJ_INNER, inner);
	gj_reset_row_memory(join->matcher.css.ss.ps.ps_ExprContext);
	return gj_matcher_project(&join->matcher);
}

/* An open verdict is closed if the threshold is evaluated. */
static bool
conditions_hold(GjDistanceJoin *join, const GjOuterRow *outer, int64 inner, GjVerdict *verdict)
{
	ExprContext *context = join->matcher.css.ss.ps.ps_ExprContext;

	if (*verdict == GJ_VERDICT_PASS && join->before == NULL && join->after == NULL)
		return true;
	load(join, GJ_OUTER, outer->handle);
	load(join, GJ_INNER, inner);
	ResetExprContext(context);
	if (*verdict == GJ_VERDICT_OPEN && !ExecQual(join->nearness, context))
		*verdict = GJ_VERDICT_FAIL;
	if (*verdict == GJ_VERDICT_FAIL || !ExecQual(join->before, context))
		return false;
	if (*verdict == GJ_VERDICT_OPEN)
	{
		*verdict = ExecQual(join->threshold, context) ? GJ_VERDICT_PASS : GJ_VERDICT_FAIL;
		join->matcher.operator_calls++;
		join->threshold_called = true;
	}
	return *verdict == GJ_VERDICT_PASS && ExecQual(join->after, context);
}

static inline bool
needs_no_more(const GjDistanceJoin *join, const GjOuterRow *outer)
{
	return outer->settled && (join->type == JOIN_SEMI || join->type == JOIN_ANTI);
}

/* The row that a pair gives, or NULL. */
static TupleTableSlot *
try_pair(GjDistanceJoin *join, GjOuterRow *outer, int64 inner, GjVerdict *verdict)
{
	if (!conditions_hold(join, outer, inner, verdict))
		return NULL;
	outer->settled = true;
	if (join->counts == NULL)
		return join->type == JOIN_ANTI ? NULL : project(join, outer, inner);
	if (join->counts->reads[GJ_INNER])
		load(join, GJ_INNER, inner);
	gj_row_counts_add(join->counts, outer - join->matcher.block.rows);
	return NULL;
}

/* A count names no inner row, and any will do for the call that next_match() explains. */
static void
add_count(GjDistanceJoin *join, const GjOuterRow *outer, const GjMatch *count)
{
	if (unlikely(!join->threshold_called))
	{
		GjStore *store = &join->matcher.sides[GJ_INNER].store;
		GjChunkCursor cursor = gj_store_scan(store, GJ_ROW_USABLE);
		GjVerdict ignored = GJ_VERDICT_OPEN;

		conditions_hold(join, outer, gj_store_next(store, &cursor), &ignored);
	}
	*gj_row_tally(join->counts, outer - join->matcher.block.rows) += count->right_id;
}

/* Probes again for the rows that may have more neighbours than they got, if there are any. */
static bool
ask_for_more(GjDistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;
	bool asked = false;
	ListCell *cell;

	foreach (cell, join->full_rows)
		if (!matcher->block.rows[lfirst_int(cell)].settled &&
			join->k < matcher->inner.rows[GJ_ROW_USABLE])
		{
			gj_block_send_again(matcher, lfirst_int(cell));
			asked = true;
		}
	list_free(join->full_rows);
	join->full_rows = NIL;
	forget_loaded(join);
	join->earlier_k = join->k;
	join->k *= K_GROWTH;
	gj_block_probe(matcher, join->k);
	return asked;
}

static bool
fetch_batch(GjDistanceJoin *join)
{
	const char *rows;
	int64 count;

	while ((count = gj_block_next(&join->matcher, &rows)) == 0)
		if (!ask_for_more(join))
			return false;
	join->next = rows;
	join->end = rows + count * join->match_bytes;
	return true;
}

/* Whether a neighbour comes for the first time. */
static bool
note_neighbor(GjDistanceJoin *join, const GjNeighbor *neighbor)
{
	if (neighbor->rank == join->k)
		join->full_rows = lappend_int(join->full_rows, (int) neighbor->match.left_id);
	return neighbor->rank > join->earlier_k;
}

static inline GjOuterRow *
outer_row_of(GjMatcher *matcher, const GjMatch *match)
{
	if (matcher->self.step != GJ_SELF_PROBING)
		return &matcher->block.rows[match->left_id];
	matcher->block.rows[0].handle = match->left_id;
	return matcher->block.rows;
}

static inline void
prefetch_pair(GjDistanceJoin *join, const GjMatch *match)
{
	const GjStore *store = &join->matcher.sides[GJ_INNER].store;

	if ((const char *) match >= join->end || gj_match_is_count(match))
		return;
	if (join->returns[GJ_INNER])
		gj_store_prefetch(store, match->right_id);
	if (join->returns[GJ_OUTER] && join->matcher.self.step == GJ_SELF_PROBING)
		gj_store_prefetch(store, match->left_id);
}

static TupleTableSlot *
next_match(GjDistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && (join->next < join->end || fetch_batch(join)))
	{
		const GjMatch *match = (const GjMatch *) join->next;
		GjOuterRow *outer = outer_row_of(matcher, match);

		/* One call raises any error that does not depend on the pair, such as an unfit SRID. */
		GjVerdict verdict = match->distance < outer->sure && join->threshold_called
								? GJ_VERDICT_PASS
								: GJ_VERDICT_OPEN;

		CHECK_FOR_INTERRUPTS();
		join->next += join->match_bytes;
		if (gj_match_is_count(match))
		{
			add_count(join, outer, match);
			continue;
		}
		if (matcher->plan.options.kind == GJ_JOB_NEAREST)
		{
			if (!note_neighbor(join, (const GjNeighbor *) match))
				continue;
		}
		else
			prefetch_pair(join, match + PREFETCH_MATCHES);
		if (!needs_no_more(join, outer))
			slot = try_pair(join, outer, match->right_id, &verdict);
	}
	return slot;
}

/* Turns to the inner rows of a class, or to none if the engine or a class itself has ruled. */
static void
begin_class(GjDistanceJoin *join, int32 row, GjRowClass class)
{
	GjMatcher *matcher = &join->matcher;
	GjRowClass outer =
		row < matcher->block.count ? matcher->block.rows[row].class : GJ_ROW_EXCLUDED;

	if (row != join->row && matcher->plan.options.bound_kind != GJ_BOUND_FIXED)
		join->uniform = GJ_VERDICT_OPEN;
	join->row = row;
	join->inner_class = class;
	join->cursor = outer == GJ_ROW_EXCLUDED || (outer == GJ_ROW_USABLE && class == GJ_ROW_USABLE)
					   ? (GjChunkCursor){0}
					   : gj_store_scan(&matcher->sides[GJ_INNER].store, class);
}

static TupleTableSlot *
next_unseen_pair(GjDistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < matcher->block.count)
	{
		GjOuterRow *outer = &matcher->block.rows[join->row];
		GjVerdict own = GJ_VERDICT_OPEN;
		GjVerdict *verdict = outer->class == GJ_ROW_DOUBTFUL || join->inner_class == GJ_ROW_DOUBTFUL
								 ? &own
								 : &join->uniform;
		int64 inner = *verdict == GJ_VERDICT_FAIL || needs_no_more(join, outer)
						  ? 0
						  : gj_store_next(&matcher->sides[GJ_INNER].store, &join->cursor);

		CHECK_FOR_INTERRUPTS();
		if (inner == 0 && join->inner_class < GJ_ROW_DOUBTFUL)
			begin_class(join, join->row, join->inner_class + 1);
		else if (inner == 0)
			begin_class(join, join->row + 1, GJ_ROW_USABLE);
		else if (gj_matcher_codes_meet(matcher, outer->handle, inner))
			slot = try_pair(join, outer, inner, verdict);
	}
	return slot;
}

static TupleTableSlot *
next_unmatched_row(GjDistanceJoin *join)
{
	const GjBlock *block = &join->matcher.block;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < block->count)
		if (!block->rows[join->row++].settled)
			slot = project(join, &block->rows[join->row - 1], 0);
	return slot;
}

static TupleTableSlot *
next_counts(GjDistanceJoin *join)
{
	const GjBlock *block = &join->matcher.block;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < block->count)
	{
		const GjOuterRow *outer = &block->rows[join->row];

		CHECK_FOR_INTERRUPTS();
		if (join->counts->reads[GJ_OUTER])
			load(join, GJ_OUTER, outer->handle);
		gj_row_counts_take(join->counts, join->row++, join->type == JOIN_LEFT);
		if ((join->counts_by_row || join->row == block->count) && gj_row_counts_store(join->counts))
			slot = project(join, outer, 0);
	}
	return slot;
}

/* How many rows of a side may have pairs that the engine cannot see. */
#define ODD_ROWS(counts) ((counts)[GJ_ROW_UNIFORM] + (counts)[GJ_ROW_DOUBTFUL])

static bool
begin_block(GjDistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;

	if (!gj_matcher_build(matcher))
		return false;
	if (!IS_OUTER_JOIN(join->type) &&
		matcher->inner.rows[GJ_ROW_USABLE] + ODD_ROWS(matcher->inner.rows) == 0)
		return false;
	join->k = 1;
	join->earlier_k = 0;
	if (gj_self_join_probe(matcher, join->k))
		gj_block_stand_in(matcher);
	else if (gj_block_fill(matcher, PG_INT32_MAX, 0))
		gj_block_probe(matcher, join->k);
	else
		return false;
	if (join->counts != NULL)
		gj_row_counts_clear(join->counts, matcher->block.count);
	forget_loaded(join);
	join->uniform = GJ_VERDICT_OPEN;
	return true;
}

TupleTableSlot *
gj_distance_join_next(GjDistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;
	TupleTableSlot *slot;

	for (;;)
		switch (join->step)
		{
			case GJ_STEP_FILL:
				if (!begin_block(join))
					return gj_matcher_finish(matcher);
				join->step = GJ_STEP_MATCHES;
				break;
			case GJ_STEP_MATCHES:
				if ((slot = next_match(join)) != NULL)
					return slot;
				begin_class(join,
							ODD_ROWS(matcher->inner.rows) + ODD_ROWS(matcher->block.class_counts) >
									0
								? 0
								: matcher->block.count,
							GJ_ROW_USABLE);
				join->step = GJ_STEP_UNSEEN;
				break;
			case GJ_STEP_UNSEEN:
				if ((slot = next_unseen_pair(join)) != NULL)
					return slot;
				join->row = 0;
				join->step = join->counts != NULL        ? GJ_STEP_COUNTS
							 : IS_OUTER_JOIN(join->type) ? GJ_STEP_UNMATCHED
														 : GJ_STEP_FILL;
				break;
			case GJ_STEP_UNMATCHED:
				if ((slot = next_unmatched_row(join)) != NULL)
					return slot;
				join->step = GJ_STEP_FILL;
				break;
			case GJ_STEP_COUNTS:
				if ((slot = next_counts(join)) != NULL)
					return slot;
				join->step = GJ_STEP_FILL;
		}
}
