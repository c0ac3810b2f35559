/*
 * rows.c
 *		The rows of a GpuDistanceJoin.
 *
 * For each block of outer rows come the engine's matches, then the pairs that the engine cannot
 * see, and then the rows that matched nothing. The query's own expression decides every pair that
 * is not surely within the threshold. With fused counts the pairs give no rows, and the block's
 * counts come last.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "nodes/distance/exec/rows.h"
#include "nodes/shared/exec/project.h"
#include "support/ensure.h"

/* An outer row whose nearest rows all fail the conditions asks for this many times as many. */
#define K_GROWTH 32

#define PREFETCH_MATCHES 8

static inline void
load(GjDistanceJoin *join, GjSide side, int64 handle)
{
	if (join->loaded[side] == handle)
		return;
	if (handle != 0)
		gj_join_state_load(&join->join_state, side, handle);
	else
		gj_join_state_load_nulls(&join->join_state, side);
	join->loaded[side] = handle;
}

/* To be called after filling a block or sending a row again, which overwrite the scan tuple. */
static void
forget_loaded(GjDistanceJoin *join)
{
	join->loaded[GJ_INNER] = join->loaded[GJ_OUTER] = -1;
}

/* The result for a pair, or NULL if a filter rejects it. An inner handle of 0 stands for NULLs. */
static TupleTableSlot *
project(GjDistanceJoin *join, const GjOuterRow *outer, int64 inner)
{
	if (join->returns[GJ_OUTER])
		load(join, GJ_OUTER, outer->handle);
	if (join->returns[GJ_INNER])
		load(join, GJ_INNER, inner);
	gj_reset_row_memory(join->join_state.css.ss.ps.ps_ExprContext);
	return gj_join_state_project(&join->join_state);
}

/* A pair from the engine has one SRID. Then only a radius or an earlier condition needs a guard. */
static inline bool
needs_nearness(const GjDistanceJoin *join)
{
	return join->step != GJ_STEP_MATCHES || join->before != NULL ||
		   join->join_state.plan.options.negative_bound_fails;
}

/* Whether a pair passes the join's conditions. Updates *result if it tests the threshold. */
static bool
conditions_hold(GjDistanceJoin *join, const GjOuterRow *outer, int64 inner,
				GjThresholdResult *result)
{
	ExprContext *context = join->join_state.css.ss.ps.ps_ExprContext;

	if (*result == GJ_THRESHOLD_PASS && join->before == NULL && join->after == NULL)
		return true;
	load(join, GJ_OUTER, outer->handle);
	load(join, GJ_INNER, inner);
	ResetExprContext(context);
	if (*result == GJ_THRESHOLD_OPEN && needs_nearness(join) && !ExecQual(join->nearness, context))
	{
		*result = GJ_THRESHOLD_FAIL;
		join->join_state.operator_calls++;
	}
	if (*result == GJ_THRESHOLD_FAIL || !ExecQual(join->before, context))
		return false;
	if (*result == GJ_THRESHOLD_OPEN)
	{
		*result = ExecQual(join->threshold, context) ? GJ_THRESHOLD_PASS : GJ_THRESHOLD_FAIL;
		join->join_state.operator_calls++;
		join->threshold_called = true;
	}
	return *result == GJ_THRESHOLD_PASS && ExecQual(join->after, context);
}

static inline bool
needs_no_more(const GjDistanceJoin *join, const GjOuterRow *outer)
{
	return (outer->settled && gj_wants_one_match(join)) ||
		   (unlikely(join->served != NULL) &&
			join->served->counts[outer - join->join_state.block.rows] == GJ_NOT_SERVED);
}

/* Tests a pair, and counts it if counts are fused. Returns its result row, or NULL if none. */
static TupleTableSlot *
try_pair(GjDistanceJoin *join, GjOuterRow *outer, int64 inner, GjThresholdResult *result)
{
	Assert(inner != 0);
	if (!conditions_hold(join, outer, inner, result))
		return NULL;
	outer->settled = true;
	if (join->served != NULL)
	{
		gj_served_pairs_add(join->served, (int32) (outer - join->join_state.block.rows), inner);
		return NULL;
	}
	if (join->counts == NULL)
		return join->type == JOIN_ANTI ? NULL : project(join, outer, inner);
	if (join->counts->reads[GJ_INNER])
		load(join, GJ_INNER, inner);
	gj_row_counts_add(join->counts, outer - join->join_state.block.rows);
	return NULL;
}

/* A join that only counts has not mapped the slabs ahead. If that fails, the batch is dropped. */
static inline bool
can_read(GjDistanceJoin *join, const GjOuterRow *outer, int64 inner)
{
	const GjStore *store = &join->join_state.sides[GJ_INNER].store;

	if (gj_store_can_read(store, outer->handle) && gj_store_can_read(store, inner))
		return true;
	join->next = join->end;
	return false;
}

/*
 * Tallies pairs that the engine has counted. If the threshold has never been evaluated, this does
 * so with any inner row, to raise any error that does not depend on the pair. A formula has no such
 * error, and could fail for a pair that the keys leave out.
 */
static void
add_count(GjDistanceJoin *join, const GjOuterRow *outer, const GjMatch *count)
{
	int64 row = outer - join->join_state.block.rows;

	Assert(count->right_id > 0);
	if (unlikely(!join->threshold_called) &&
		join->join_state.plan.options.distance_expr.arithmetic != GJ_ARITHMETIC_FORMULA)
	{
		GjStore *store = &join->join_state.sides[GJ_INNER].store;
		GjChunkCursor cursor = gj_store_scan(store, GJ_ROW_USABLE);
		GjThresholdResult ignored = GJ_THRESHOLD_OPEN;

		if (!can_read(join, outer, cursor.chunk))
			return;
		conditions_hold(join, outer, gj_store_next(store, &cursor), &ignored);

		/* Also if the pair was too far apart to get that far, or each count would try another. */
		join->threshold_called = true;
	}
	*(join->served != NULL ? &join->served->counts[row] : gj_row_tally(join->counts, row)) +=
		count->right_id;
}

/* Probes again for unmatched rows that may have more neighbours. Returns false if none may. */
static bool
ask_for_more(GjDistanceJoin *join)
{
	GjJoinState *join_state = &join->join_state;
	bool asked = false;
	ListCell *cell;

	foreach (cell, join->full_rows)
		if (!join_state->block.rows[lfirst_int(cell)].settled &&
			join->k < join_state->inner.rows[GJ_ROW_USABLE])
		{
			gj_block_send_again(join_state, lfirst_int(cell));
			asked = true;
		}
	list_free(join->full_rows);
	join->full_rows = NIL;
	forget_loaded(join);
	join->earlier_k = join->k;
	join->k *= K_GROWTH;
	gj_block_probe(join_state, join->k);
	return asked;
}

static bool
fetch_batch(GjDistanceJoin *join)
{
	const char *rows;
	int64 count;

	while ((count = gj_block_next(&join->join_state, &rows)) == 0)
		if (join->join_state.block.is_abandoned || !ask_for_more(join))
			return false;
	join->next = rows;
	join->end = rows + count * join->match_bytes;
	return true;
}

/* Notes a row that got all k neighbours. Returns false if an earlier probe gave this one. */
static bool
note_neighbor(GjDistanceJoin *join, const GjNeighbor *neighbor)
{
	Assert(neighbor->rank >= 1 && neighbor->rank <= join->k);
	if (neighbor->rank == join->k)
		join->full_rows = lappend_int(join->full_rows, (int) neighbor->match.left_id);
	return neighbor->rank > join->earlier_k;
}

/* A match's left id is an index in the block, or in a self probe the handle of an inner row. */
static inline GjOuterRow *
outer_row_of(GjJoinState *join_state, const GjMatch *match)
{
	if (join_state->self.step == GJ_SELF_PROBING)
	{
		join_state->block.rows[0].handle = match->left_id;
		return join_state->block.rows;
	}
	GJ_ENSURE((uint64) match->left_id < (uint64) join_state->block.count);
	return &join_state->block.rows[match->left_id];
}

/*
 * Matches come in the order of the engine's index, so both rows are anywhere in memory. An outer
 * row's place in the block says where it is stored, and so is fetched twice as far ahead.
 */
static inline void
prefetch_later_pairs(GjDistanceJoin *join)
{
	GjJoinState *join_state = &join->join_state;
	ptrdiff_t ahead = PREFETCH_MATCHES * (ptrdiff_t) join->match_bytes;
	bool is_self_probe = join_state->self.step == GJ_SELF_PROBING;
	const GjMatch *soon;

	if (join->end - join->next <= 2 * ahead)
		return;
	if (!is_self_probe)
	{
		const GjMatch *later = (const GjMatch *) (join->next + 2 * ahead);
		const GjOuterRow *row = outer_row_of(join_state, later);

		__builtin_prefetch(&row->handle);
		__builtin_prefetch(&row->sure);
		if (join->counts != NULL)
			__builtin_prefetch(gj_row_tally(join->counts, later->left_id), 1);
	}
	if (join_state->plan.options.counted)
		return;
	soon = (const GjMatch *) (join->next + ahead);
	if (join->loads[GJ_INNER])
		gj_store_prefetch(&join_state->sides[GJ_INNER].store, soon->right_id);
	if (join->loads[GJ_OUTER])
		gj_store_prefetch(gj_outer_store(join_state),
						  is_self_probe ? soon->left_id : outer_row_of(join_state, soon)->handle);
}

static TupleTableSlot *
next_match(GjDistanceJoin *join)
{
	GjJoinState *join_state = &join->join_state;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && (join->next < join->end || fetch_batch(join)))
	{
		const GjMatch *match = (const GjMatch *) join->next;
		GjOuterRow *outer = outer_row_of(join_state, match);

		/* The first pair is always evaluated, for errors common to all, such as a wrong SRID. */
		GjThresholdResult result = match->distance < outer->sure && join->threshold_called
									   ? GJ_THRESHOLD_PASS
									   : GJ_THRESHOLD_OPEN;

		CHECK_FOR_INTERRUPTS();
		prefetch_later_pairs(join);
		join->next += join->match_bytes;
		if (gj_match_is_count(match))
		{
			add_count(join, outer, match);
			continue;
		}
		if (join_state->plan.options.kind == GJ_JOB_NEAREST)
		{
			if (!note_neighbor(join, (const GjNeighbor *) match))
				continue;
		}
		else if (join_state->plan.options.counted && !can_read(join, outer, match->right_id))
			continue;
		if (!needs_no_more(join, outer))
			slot = try_pair(join, outer, match->right_id, &result);
	}
	return slot;
}

static GjGroupedRows
rows_of_group(GjJoinState *join_state, GjRowClass class, const GjOuterRow *outer)
{
	GjGroupedRows *all = &join_state->inner_by_group[class];

	if (all->rows == NULL)
		*all = gj_list_by_group(&join_state->sides[GJ_INNER].store, class, class,
								join_state->job_context);
	return gj_rows_of_group(*all, gj_store_codes(gj_outer_store(join_state), outer->handle).group);
}

/*
 * Starts to pair a row of the block with the inner rows of a class. The cursor is left empty if the
 * row is excluded, or if both are usable, since the engine has matched those.
 */
static void
begin_class(GjDistanceJoin *join, int32 row, GjRowClass class)
{
	GjJoinState *join_state = &join->join_state;
	GjRowClass outer =
		row < join_state->block.count ? join_state->block.rows[row].class : GJ_ROW_EXCLUDED;

	if (row != join->row && join_state->plan.options.bound_kind != GJ_BOUND_FIXED)
		join->degenerate = GJ_THRESHOLD_OPEN;
	join->row = row;
	join->inner_class = class;
	join->cursor = (GjChunkCursor){0};
	join->group.count = 0;
	if (outer == GJ_ROW_EXCLUDED || (outer == GJ_ROW_USABLE && class == GJ_ROW_USABLE) ||
		join_state->inner.rows[class] == 0)
		return;
	if (join_state->plan.groups[GJ_INNER] != NIL)
		join->group = rows_of_group(join_state, class, &join_state->block.rows[row]);
	else
		join->cursor = gj_store_scan(&join_state->sides[GJ_INNER].store, class);
}

static int64
next_of_class(GjDistanceJoin *join)
{
	if (join->group.count > 0)
		return join->group.rows[--join->group.count].handle;
	return gj_store_next(&join->join_state.sides[GJ_INNER].store, &join->cursor);
}

static TupleTableSlot *
next_unseen_pair(GjDistanceJoin *join)
{
	GjJoinState *join_state = &join->join_state;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < join_state->block.count)
	{
		GjOuterRow *outer = &join_state->block.rows[join->row];
		GjThresholdResult own = GJ_THRESHOLD_OPEN;
		GjThresholdResult *result =
			outer->class == GJ_ROW_UNSUPPORTED || join->inner_class == GJ_ROW_UNSUPPORTED
				? &own
				: &join->degenerate;
		int64 inner =
			*result == GJ_THRESHOLD_FAIL || needs_no_more(join, outer) ? 0 : next_of_class(join);

		CHECK_FOR_INTERRUPTS();
		if (inner == 0 && join->inner_class < GJ_ROW_UNSUPPORTED)
			begin_class(join, join->row, join->inner_class + 1);
		else if (inner == 0)
			begin_class(join, join->row + 1, GJ_ROW_USABLE);
		else if (gj_join_state_codes_meet(join_state, outer->handle, inner))
			slot = try_pair(join, outer, inner, result);
	}
	return slot;
}

static TupleTableSlot *
next_unmatched_row(GjDistanceJoin *join)
{
	const GjBlock *block = &join->join_state.block;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < block->count)
		if (!block->rows[join->row++].settled)
			slot = project(join, &block->rows[join->row - 1], 0);
	return slot;
}

static TupleTableSlot *
next_counts(GjDistanceJoin *join)
{
	const GjBlock *block = &join->join_state.block;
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

static TupleTableSlot *
next_served_row(GjDistanceJoin *join)
{
	GjJoinState *join_state = &join->join_state;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < join_state->block.count)
	{
		CHECK_FOR_INTERRUPTS();
		gj_reset_row_memory(join_state->css.ss.ps.ps_ExprContext);
		load(join, GJ_OUTER, join_state->block.rows[join->row].handle);
		slot = join->served->counts[join->row++] == GJ_NOT_SERVED ? gj_serve_stray_row(join_state)
																  : gj_serve_row(join_state, true);
	}
	return slot;
}

static int64
rewind_served_row(GjJoinState *join_state)
{
	GjDistanceJoin *join = (GjDistanceJoin *) join_state;

	return gj_served_pairs_rewind(join->served, join->row - 1);
}

static void
load_served_match(GjJoinState *join_state)
{
	GjDistanceJoin *join = (GjDistanceJoin *) join_state;

	gj_reset_row_memory(join_state->css.ss.ps.ps_ExprContext);
	load(join, GJ_INNER, gj_served_pairs_next(join->served, &join_state->sides[GJ_INNER].store));
}

const GjServingMethods gj_distance_serving_methods = {rewind_served_row, load_served_match};

/*
 * The node keeps its rows in order, so it leaves a stray to the subquery's own plan in its place.
 */
static void
begin_served_block(GjDistanceJoin *join)
{
	const GjBlock *block = &join->join_state.block;

	gj_served_pairs_clear(join->served, block->count);
	if (block->class_counts[GJ_ROW_UNSUPPORTED] > 0 && gj_strays_are_diverted(&join->join_state))
		for (int32 row = 0; row < block->count; row++)
			if (block->rows[row].class == GJ_ROW_UNSUPPORTED)
				join->served->counts[row] = GJ_NOT_SERVED;
}

/* Given a side's row counts by class: how many may have pairs that the engine cannot see. */
#define UNSEEN_ROWS(counts) ((counts)[GJ_ROW_DEGENERATE] + (counts)[GJ_ROW_UNSUPPORTED])

static bool
begin_block(GjDistanceJoin *join)
{
	GjJoinState *join_state = &join->join_state;

	if (join_state->fallback.stop != GJ_NATIVE_NONE || !gj_join_state_build(join_state))
		return false;
	if (!IS_OUTER_JOIN(join->type) &&
		join_state->inner.rows[GJ_ROW_USABLE] + UNSEEN_ROWS(join_state->inner.rows) == 0)
		return false;
	join->k = 1;
	join->earlier_k = 0;
	if (gj_self_join_probe(join_state, join->k))
		gj_block_stand_in(join_state);
	else if (gj_block_fill(join_state, PG_INT32_MAX, 0))
		gj_block_probe(join_state, join->k);
	else
		return false;
	if (join->counts != NULL)
		gj_row_counts_clear(join->counts, join_state->block.count);
	if (join->served != NULL)
		begin_served_block(join);
	forget_loaded(join);
	join->degenerate = GJ_THRESHOLD_OPEN;
	return true;
}

/* Gives back an abandoned block's rows, but for those that a semi or anti join has settled. */
static void
give_back_block(GjDistanceJoin *join)
{
	GjBlock *block = &join->join_state.block;

	for (int32 row = 0; row < block->count; row++)
		if (join->served != NULL || !needs_no_more(join, &block->rows[row]))
		{
			ResetExprContext(join->join_state.css.ss.ps.ps_ExprContext);
			gj_join_state_load(&join->join_state, GJ_OUTER, block->rows[row].handle);
			gj_give_back_row(&join->join_state);
		}
	list_free(join->full_rows);
	join->full_rows = NIL;
}

TupleTableSlot *
gj_distance_join_next(CustomScanState *node)
{
	GjDistanceJoin *join = (GjDistanceJoin *) node;
	GjJoinState *join_state = &join->join_state;
	TupleTableSlot *slot;
	int64 unseen;

	for (;;)
		switch (join->step)
		{
			case GJ_STEP_FILL:
				if (!begin_block(join))
					return gj_join_state_finish(join_state);
				join->step = GJ_STEP_MATCHES;
				break;
			case GJ_STEP_MATCHES:
				if ((slot = next_match(join)) != NULL)
					return slot;
				unseen = UNSEEN_ROWS(join_state->inner.rows) +
						 UNSEEN_ROWS(join_state->block.class_counts);
				if (unseen > 0 && join_state->plan.options.counted &&
					!gj_build_map_slabs(join_state))
					join_state->block.is_abandoned = gj_is_stopped(join_state);
				if (join_state->block.is_abandoned)
				{
					give_back_block(join);
					join->step = GJ_STEP_FILL;
					break;
				}
				begin_class(join, unseen > 0 ? 0 : join_state->block.count, GJ_ROW_USABLE);
				join->step = GJ_STEP_UNSEEN;
				break;
			case GJ_STEP_UNSEEN:
				if ((slot = next_unseen_pair(join)) != NULL)
					return slot;
				join->row = 0;
				if (join->served != NULL)
					gj_served_pairs_sort(join->served);
				join->step = join->counts != NULL        ? GJ_STEP_COUNTS
							 : join->served != NULL      ? GJ_STEP_SERVING
							 : IS_OUTER_JOIN(join->type) ? GJ_STEP_UNMATCHED
														 : GJ_STEP_FILL;
				break;
			case GJ_STEP_UNMATCHED:
				if ((slot = next_unmatched_row(join)) != NULL)
					return slot;
				join->step = GJ_STEP_FILL;
				break;
			case GJ_STEP_SERVING:
				if ((slot = next_served_row(join)) != NULL)
					return slot;
				join->step = GJ_STEP_FILL;
				break;
			case GJ_STEP_COUNTS:
				if ((slot = next_counts(join)) != NULL)
					return slot;
				join->step = GJ_STEP_FILL;
		}
}
