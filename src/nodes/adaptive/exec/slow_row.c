/*
 * slow_row.c
 *		The stand-in for a filter, and how it ends the work on an outer row.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "nodes/adaptive/exec/held_rows.h"
#include "nodes/adaptive/exec/slow_row.h"
#include "support/clock.h"
#include "support/compat.h"

/* A pair may take so many times as long as forecast. */
#define PAIR_MARGIN 3

struct GjRowWatch
{
	ExprState stand_in; /* first, so that test_pair() finds the watch */
	ExprState *filter;
	ExprState **place; /* where the plan keeps its filter */
	NestLoopState *loop;
	PlanState *scan;          /* whose filter it is, or NULL for the loop's own */
	ExecProcNodeMtd run_scan; /* that scan's own function, if the loop reads it directly */
	GjHeldRows *held;         /* only with run_scan */
	GjJoinState *join_state;
	GjGivesUp gives_up;

	TupleTableSlot *row;
	double began;
	int64 pairs;
	int64 next_look; /* the pair at which to call look(), or 0 */
	bool is_holding; /* the results of the row, so that it can be given up in spite of them */
	bool has_given_up;
	bool is_over;
	bool has_ended; /* the loop, whose last results are still held */
};

static void
give_back(GjRowWatch *watch)
{
	GjRowQueue *queue = &watch->join_state->fallback.queue;
	int count = watch->row->tts_tupleDescriptor->natts;

	slot_getallattrs(watch->row);
	memcpy(queue->side->values, watch->row->tts_values, count * sizeof(Datum));
	memcpy(queue->side->nulls, watch->row->tts_isnull, count * sizeof(bool));
	gj_row_queue_give_back(queue);
	gj_row_queue_publish(queue);
}

/* A loop's first row also reads the inner rows, so it is charged only what its pairs explain. */
static double
seconds_so_far(const GjRowWatch *watch)
{
	double pair = watch->join_state->plan.options.forecast.stray_pair;

	return Min(gj_seconds() - watch->began,
			   watch->scan != NULL ? INFINITY : PAIR_MARGIN * pair * (double) watch->pairs);
}

/* May make the scan end, or the loop take its next outer row. */
static pg_noinline void
look(GjRowWatch *watch)
{
	MemoryContext caller = MemoryContextSwitchTo(watch->loop->js.ps.state->es_query_cxt);

	watch->next_look += watch->next_look / 4 + 1;
	watch->has_given_up = (watch->is_holding || !watch->loop->nl_MatchedOuter) &&
						  watch->gives_up(watch->join_state, seconds_so_far(watch));
	if (watch->has_given_up)
		give_back(watch);
	if (watch->has_given_up && watch->held != NULL)
		gj_held_rows_drop(watch->held);
	else if (watch->has_given_up && watch->scan != NULL)
		castNode(IndexScanState, watch->scan)->iss_ReachedEnd = true;
	else if (watch->has_given_up)
		watch->loop->nl_NeedNewOuter = true;
	MemoryContextSwitchTo(caller);
}

static Datum
test_pair(ExprState *stand_in, ExprContext *context, bool *is_null)
{
	GjRowWatch *watch = (GjRowWatch *) stand_in;

	if (unlikely(++watch->pairs == watch->next_look) && !watch->has_given_up)
		look(watch);
	if (likely(!watch->has_given_up))
		return ExecEvalExpr(watch->filter, context, is_null);

	/* Only a pair that passes gets a scan to return to run_watched_scan(). */
	*is_null = false;
	return BoolGetDatum(watch->run_scan != NULL);
}

static TupleTableSlot *
run_watched_scan(PlanState *scan)
{
	GjRowWatch *watch = (GjRowWatch *) scan->qual;
	TupleTableSlot *row = watch->run_scan(scan);

	return watch->has_given_up ? NULL : row;
}

/* Whether a node looks the loop's row up in an index, and computes nothing for a row that passes.
 */
static bool
is_plain_lookup(const PlanState *node)
{
	ListCell *cell;

	if (node->qual == NULL ||
		!(IsA(node, BitmapHeapScanState) ||
		  (IsA(node, IndexScanState) && ((const IndexScanState *) node)->iss_NumOrderByKeys == 0)))
		return false;
	foreach (cell, node->plan->targetlist)
		if (!IsA(lfirst_node(TargetEntry, cell)->expr, Var))
			return false;
	return true;
}

/* The scan in order of distance that a loop's inner side reads, through nothing that caches. */
static PlanState *
find_ordered_scan(PlanState *node)
{
	while (IsA(node, SubqueryScanState) || IsA(node, LimitState) || IsA(node, IncrementalSortState))
		node = IsA(node, SubqueryScanState) ? ((SubqueryScanState *) node)->subplan
											: outerPlanState(node);
	return IsA(node, IndexScanState) && ((IndexScanState *) node)->iss_NumOrderByKeys > 0 ? node
																						  : NULL;
}

static bool
may_run_twice(void *expressions)
{
	return !contain_subplans(expressions) && !contain_volatile_functions(expressions);
}

GjRowWatch *
gj_row_watch_create(GjJoinState *join_state, PlanState *native, GjGivesUp gives_up)
{
	NestLoopState *loop = (NestLoopState *) native;
	PlanState *scan;
	bool is_lookup;
	ExprState **place;
	GjRowWatch *watch;

	if (!IsA(native, NestLoopState))
		return NULL;
	is_lookup = is_plain_lookup(innerPlanState(loop)) && native->qual == NULL &&
				may_run_twice(((Join *) native->plan)->joinqual) &&
				may_run_twice(native->plan->targetlist);
	scan = is_lookup ? innerPlanState(loop) : find_ordered_scan(innerPlanState(loop));
	place = scan != NULL ? &scan->qual : &loop->js.joinqual;
	if (*place == NULL || !may_run_twice((*place)->expr))
		return NULL;

	/* A scan that is cut short leaves the loop with wrong rows, which no condition may see. */
	if (scan != NULL && !is_lookup && (native->qual != NULL || loop->js.joinqual != NULL))
		return NULL;
	watch = palloc(sizeof(GjRowWatch));
	*watch = (GjRowWatch){{T_ExprState, .flags = EEO_FLAG_IS_QUAL, .evalfunc = test_pair},
						  .filter = *place,
						  .place = place,
						  .loop = loop,
						  .scan = scan,
						  .join_state = join_state,
						  .gives_up = gives_up};
	watch->row = ExecAllocTableSlot(&native->state->es_tupleTable,
									join_state->sides[GJ_OUTER].store.columns, &TTSOpsVirtual, 0);
	*place = &watch->stand_in;
	if (scan != NULL && is_lookup)
	{
		watch->run_scan = scan->ExecProcNodeReal;
		watch->held = gj_held_rows_create(native);
		ExecSetExecProcNode(scan, run_watched_scan);
	}
	return watch;
}

static void
stop_holding(GjRowWatch *watch)
{
	if (watch->is_holding)
		gj_held_rows_release(watch->held);
	watch->is_holding = false;
}

TupleTableSlot *
gj_row_watch_begin(GjRowWatch *watch, TupleTableSlot *row, int64 pairs)
{
	stop_holding(watch);
	watch->began = gj_seconds();
	watch->pairs = 0;
	watch->next_look = pairs;
	watch->is_holding = watch->held != NULL && watch->join_state->is_read_whole;
	watch->has_given_up = false;
	return ExecCopySlot(watch->row, row);
}

void
gj_row_watch_skip(GjRowWatch *watch, bool for_good)
{
	stop_holding(watch);
	watch->next_look = 0;
	watch->has_given_up = false;
	if (!for_good || watch->is_over)
		return;
	watch->is_over = true;
	*watch->place = watch->filter;
	if (watch->run_scan != NULL)
		ExecSetExecProcNode(watch->scan, watch->run_scan);
}

bool
gj_row_watch_is_over(const GjRowWatch *watch)
{
	return watch->is_over && !watch->has_ended &&
		   (watch->held == NULL || !gj_held_rows_are_due(watch->held));
}

TupleTableSlot *
gj_row_watch_next(GjRowWatch *watch)
{
	while (watch->held == NULL || !gj_held_rows_are_due(watch->held))
	{
		TupleTableSlot *row = watch->has_ended ? NULL : ExecProcNode(&watch->loop->js.ps);

		if (TupIsNull(row))
		{
			stop_holding(watch);
			watch->has_ended = watch->held != NULL && gj_held_rows_are_due(watch->held);
			if (!watch->has_ended)
				return NULL;
		}
		else if (watch->has_given_up)
			continue;
		else if (watch->held == NULL || !(watch->is_holding || gj_held_rows_are_due(watch->held)))
			return row;
		else if (!gj_held_rows_add(watch->held, row) || !watch->is_holding)
		{
			gj_held_rows_release(watch->held);
			watch->is_holding = false;
		}
	}
	return gj_held_rows_take(watch->held);
}

void
gj_row_watch_reset(GjRowWatch *watch)
{
	watch->is_holding = watch->has_ended = false;
	if (watch->held != NULL)
		gj_held_rows_clear(watch->held);
}
