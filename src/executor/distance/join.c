/*
 * join.c
 *		Running GpuDistanceJoin.
 *
 * For each block of outer rows come the engine's matches, then the pairs that the engine cannot
 * see, and then the rows that matched nothing. The query's own expression decides every pair that
 * is not surely within the threshold.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "executor/distance/join.h"
#include "executor/match/matcher.h"

/* When a row's nearest have all been turned down, it asks for so many times as many. */
#define K_GROWTH 32

#define PREFETCH_MATCHES 8

/* The items of custom_exprs. */
enum
{
	KEYS = 1,
	BEFORE,
	THRESHOLD,
	AFTER
};

typedef enum Phase
{
	PHASE_FILL,
	PHASE_MATCHES,
	PHASE_UNSEEN,
	PHASE_UNMATCHED
} Phase;

/* What is known of the threshold for a pair, or for all pairs with a uniform row. */
typedef enum Verdict
{
	VERDICT_OPEN,
	VERDICT_PASS,
	VERDICT_FAIL
} Verdict;

typedef struct DistanceJoin
{
	GjMatcher matcher;
	JoinType type;
	ExprState *before;
	ExprState *threshold;
	ExprState *after;
	bool returns[GJ_SIDE_COUNT]; /* whether the targets or the filters use a side's columns */
	bool only_counts;            /* nothing at all is done with a sure match but to return a row */

	Phase phase;
	int64 loaded[GJ_SIDE_COUNT]; /* the handles in the scan tuple, or 0 */
	bool threshold_called;

	const char *next; /* what is left of the batch */
	const char *end;
	size_t match_bytes;
	double count_below; /* under only_counts, a distance that is sure for all of the block */
	int64 k;            /* of this probe for the nearest, and of the one before */
	int64 earlier_k;
	List *full_rows; /* the indexes of those that got all k */

	int32 row; /* of the block, in the last two phases */
	GjRowClass inner_class;
	GjChunkCursor cursor;
	Verdict uniform;
} DistanceJoin;

static void
begin_join(CustomScanState *node, EState *estate, int eflags)
{
	DistanceJoin *join = (DistanceJoin *) node;
	const CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);
	List *used = list_make2(plan->scan.plan.targetlist, plan->scan.plan.qual);
	ListCell *cell;

	gj_matcher_begin(&join->matcher, estate, eflags);
	join->type = intVal(lsecond(plan->custom_private));
	join->before = ExecInitQual(list_nth(plan->custom_exprs, BEFORE), &node->ss.ps);
	join->threshold = ExecInitQual(list_nth(plan->custom_exprs, THRESHOLD), &node->ss.ps);
	join->after = ExecInitQual(list_nth(plan->custom_exprs, AFTER), &node->ss.ps);
	join->match_bytes = gj_result_bytes(join->matcher.plan.options.kind);
	join->only_counts = join->type == JOIN_INNER && plan->scan.plan.targetlist == NIL &&
						join->before == NULL && join->after == NULL;

	foreach (cell, pull_var_clause((Node *) used, 0))
		join->returns[lfirst_node(Var, cell)->varattno <=
							  join->matcher.sides[GJ_OUTER].store.columns->natts
						  ? GJ_OUTER
						  : GJ_INNER] = true;
}

static inline void
load(DistanceJoin *join, GjSide side, int64 handle)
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
forget_loaded(DistanceJoin *join)
{
	join->loaded[GJ_INNER] = join->loaded[GJ_OUTER] = -1;
}

/* Returns NULL if a filter rejects the row. An inner handle of 0 stands for NULLs. */
static TupleTableSlot *
project(DistanceJoin *join, const GjOuterRow *outer, int64 inner)
{
	PlanState *state = &join->matcher.css.ss.ps;

	if (join->returns[GJ_OUTER])
		load(join, GJ_OUTER, outer->handle);
	if (join->returns[GJ_INNER])
		load(join, GJ_INNER, inner);
	ResetExprContext(state->ps_ExprContext);
	if (ExecQual(state->qual, state->ps_ExprContext))
		return ExecProject(state->ps_ProjInfo);
	InstrCountFiltered1(state, 1);
	return NULL;
}

/* An open verdict is closed if the threshold is evaluated. */
static bool
conditions_hold(DistanceJoin *join, const GjOuterRow *outer, int64 inner, Verdict *verdict)
{
	ExprContext *context = join->matcher.css.ss.ps.ps_ExprContext;

	if (*verdict == VERDICT_PASS && join->before == NULL && join->after == NULL)
		return true;
	load(join, GJ_OUTER, outer->handle);
	load(join, GJ_INNER, inner);
	ResetExprContext(context);
	if (!ExecQual(join->before, context))
		return false;
	if (*verdict == VERDICT_OPEN)
	{
		*verdict = ExecQual(join->threshold, context) ? VERDICT_PASS : VERDICT_FAIL;
		join->matcher.operator_calls++;
		join->threshold_called = true;
	}
	return *verdict == VERDICT_PASS && ExecQual(join->after, context);
}

static inline bool
needs_no_more(const DistanceJoin *join, const GjOuterRow *outer)
{
	return outer->settled && (join->type == JOIN_SEMI || join->type == JOIN_ANTI);
}

/* The row that a pair gives, or NULL. */
static TupleTableSlot *
try_pair(DistanceJoin *join, GjOuterRow *outer, int64 inner, Verdict *verdict)
{
	if (!conditions_hold(join, outer, inner, verdict))
		return NULL;
	outer->settled = true;
	return join->type == JOIN_ANTI ? NULL : project(join, outer, inner);
}

/* Probes again for the rows that may have more neighbours than they got, if there are any. */
static bool
ask_for_more(DistanceJoin *join)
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
fetch_batch(DistanceJoin *join)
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
note_neighbor(DistanceJoin *join, const GjNeighbor *neighbor)
{
	if (neighbor->rank == join->k)
		join->full_rows = lappend_int(join->full_rows, (int) neighbor->match.left_id);
	return neighbor->rank > join->earlier_k;
}

static TupleTableSlot *
next_match(DistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && (join->next < join->end || fetch_batch(join)))
	{
		const GjMatch *match = (const GjMatch *) join->next;
		GjOuterRow *outer = &matcher->block.rows[match->left_id];

		/* One call raises any error that does not depend on the pair, such as an unfit SRID. */
		Verdict verdict =
			match->distance < outer->sure && join->threshold_called ? VERDICT_PASS : VERDICT_OPEN;

		CHECK_FOR_INTERRUPTS();
		join->next += join->match_bytes;
		if (matcher->plan.options.kind == GJ_JOB_NEAREST)
		{
			if (!note_neighbor(join, (const GjNeighbor *) match))
				continue;
		}
		else if (join->returns[GJ_INNER] && (const char *) (match + PREFETCH_MATCHES) < join->end)
			__builtin_prefetch(gj_store_address(&matcher->sides[GJ_INNER].store,
												match[PREFETCH_MATCHES].right_id));
		if (!needs_no_more(join, outer))
			slot = try_pair(join, outer, match->right_id, &verdict);
	}
	if (slot != NULL && join->only_counts && !(matcher->spec.flags & GJ_ROW_RADIUS))
		join->count_below = matcher->block.reach.sure;
	return slot;
}

/* Turns to the inner rows of a class, or to none if the engine or a class itself has ruled. */
static void
begin_class(DistanceJoin *join, int32 row, GjRowClass class)
{
	GjMatcher *matcher = &join->matcher;
	GjRowClass outer =
		row < matcher->block.count ? matcher->block.rows[row].class : GJ_ROW_EXCLUDED;

	if (row != join->row && matcher->plan.options.bound_kind != GJ_BOUND_FIXED)
		join->uniform = VERDICT_OPEN;
	join->row = row;
	join->inner_class = class;
	join->cursor = outer == GJ_ROW_EXCLUDED || (outer == GJ_ROW_USABLE && class == GJ_ROW_USABLE)
					   ? (GjChunkCursor){0}
					   : gj_store_scan(&matcher->sides[GJ_INNER].store, class);
}

static TupleTableSlot *
next_unseen_pair(DistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < matcher->block.count)
	{
		GjOuterRow *outer = &matcher->block.rows[join->row];
		Verdict own = VERDICT_OPEN;
		Verdict *verdict = outer->class == GJ_ROW_DOUBTFUL || join->inner_class == GJ_ROW_DOUBTFUL
							   ? &own
							   : &join->uniform;
		int64 inner = *verdict == VERDICT_FAIL || needs_no_more(join, outer)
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
next_unmatched_row(DistanceJoin *join)
{
	const GjBlock *block = &join->matcher.block;
	TupleTableSlot *slot = NULL;

	while (slot == NULL && join->row < block->count)
		if (!block->rows[join->row++].settled)
			slot = project(join, &block->rows[join->row - 1], 0);
	return slot;
}

/* How many rows of a side may have pairs that the engine cannot see. */
#define ODD_ROWS(counts) ((counts)[GJ_ROW_UNIFORM] + (counts)[GJ_ROW_DOUBTFUL])

static bool
begin_block(DistanceJoin *join)
{
	GjMatcher *matcher = &join->matcher;

	gj_matcher_build(matcher);
	if (!IS_OUTER_JOIN(join->type) &&
		matcher->inner.rows[GJ_ROW_USABLE] + ODD_ROWS(matcher->inner.rows) == 0)
		return false;
	if (!gj_block_fill(matcher, PG_INT32_MAX))
		return false;
	forget_loaded(join);
	join->uniform = VERDICT_OPEN;
	join->k = 1;
	join->earlier_k = 0;
	gj_block_probe(matcher, join->k);
	return true;
}

static pg_noinline TupleTableSlot *
next_row(DistanceJoin *join)
{
	const GjMatcher *matcher = &join->matcher;
	TupleTableSlot *slot;

	for (;;)
		switch (join->phase)
		{
			case PHASE_FILL:
				if (!begin_block(join))
					return NULL;
				join->phase = PHASE_MATCHES;
				break;
			case PHASE_MATCHES:
				if ((slot = next_match(join)) != NULL)
					return slot;
				join->count_below = -INFINITY;
				begin_class(join,
							ODD_ROWS(matcher->inner.rows) + ODD_ROWS(matcher->block.class_counts) >
									0
								? 0
								: matcher->block.count,
							GJ_ROW_USABLE);
				join->phase = PHASE_UNSEEN;
				break;
			case PHASE_UNSEEN:
				if ((slot = next_unseen_pair(join)) != NULL)
					return slot;
				join->row = 0;
				join->phase = IS_OUTER_JOIN(join->type) ? PHASE_UNMATCHED : PHASE_FILL;
				break;
			case PHASE_UNMATCHED:
				if ((slot = next_unmatched_row(join)) != NULL)
					return slot;
				join->phase = PHASE_FILL;
		}
}

/* A row of no columns is the same every time, so counting sure matches touches nothing else. */
static TupleTableSlot *
exec_join(CustomScanState *node)
{
	DistanceJoin *join = (DistanceJoin *) node;
	TupleTableSlot *slot = node->ss.ps.ps_ResultTupleSlot;

	if (join->next < join->end && ((const GjMatch *) join->next)->distance < join->count_below &&
		!TTS_EMPTY(slot))
	{
		join->next += sizeof(GjMatch);
		return slot;
	}
	return next_row(join);
}

static void
rescan_join(CustomScanState *node)
{
	DistanceJoin *join = (DistanceJoin *) node;

	gj_matcher_rescan(&join->matcher);
	join->phase = PHASE_FILL;
	join->next = join->end = NULL;
	join->count_below = -INFINITY;
	list_free(join->full_rows);
	join->full_rows = NIL;
}

static void
explain_join(CustomScanState *node, List *ancestors, ExplainState *es)
{
	static const char *const type_names[] = {
		[JOIN_INNER] = "Inner", [JOIN_LEFT] = "Left", [JOIN_SEMI] = "Semi", [JOIN_ANTI] = "Anti"};
	DistanceJoin *join = (DistanceJoin *) node;
	List *lists = castNode(CustomScan, node->ss.ps.plan)->custom_exprs;

	ExplainPropertyText("Join Type", type_names[join->type], es);
	gj_explain_expression(&join->matcher, "Distance Cond", list_nth(lists, THRESHOLD), ancestors,
						  es);
	gj_explain_expression(&join->matcher, "Key Cond", list_nth(lists, KEYS), ancestors, es);
	gj_explain_expression(
		&join->matcher, "Join Filter",
		(Node *) list_concat_copy(list_nth(lists, BEFORE), list_nth(lists, AFTER)), ancestors, es);
	gj_matcher_explain(&join->matcher, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = exec_join,
	.EndCustomScan = gj_matcher_end,
	.ReScanCustomScan = rescan_join,
	.EstimateDSMCustomScan = gj_matcher_estimate_shared,
	.InitializeDSMCustomScan = gj_matcher_share,
	.ReInitializeDSMCustomScan = gj_matcher_share_again,
	.InitializeWorkerCustomScan = gj_matcher_begin_worker,
	.ShutdownCustomScan = gj_matcher_shut_down,
	.ExplainCustomScan = explain_join,
};

static Node *
create_state(CustomScan *plan)
{
	DistanceJoin *join = (DistanceJoin *) newNode(sizeof(DistanceJoin), T_CustomScanState);

	join->matcher.css.methods = &exec_methods;
	join->count_below = -INFINITY;
	return (Node *) join;
}

const CustomScanMethods gj_distance_join_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.CreateCustomScanState = create_state,
};
