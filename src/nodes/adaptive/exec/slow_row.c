/*
 * slow_row.c
 *		The stand-in for a filter, and how it ends the work on an outer row.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "nodes/adaptive/exec/slow_row.h"
#include "support/clock.h"

/* A pair may take so many times as long as forecast. */
#define PAIR_MARGIN 3

struct GjRowWatch
{
	ExprState stand_in; /* first, so that test_pair() finds the watch */
	ExprState *filter;
	ExprState **place; /* where the plan keeps its filter */
	NestLoopState *loop;
	IndexScanState *scan; /* whose filter it is, or NULL for the loop's own */
	GjJoinState *join_state;
	GjGivesUp gives_up;

	TupleTableSlot *row;
	double began;
	int64 pairs;
	int64 next_look; /* the pair at which to call look(), or 0 */
	bool has_given_up;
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
	watch->has_given_up =
		!watch->loop->nl_MatchedOuter && watch->gives_up(watch->join_state, seconds_so_far(watch));
	if (watch->has_given_up)
	{
		give_back(watch);
		*(watch->scan != NULL ? &watch->scan->iss_ReachedEnd : &watch->loop->nl_NeedNewOuter) =
			true;
	}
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
	*is_null = false;
	return BoolGetDatum(false);
}

/* The scan in order of distance that a loop's inner side reads, through nothing that caches. */
static IndexScanState *
find_ordered_scan(PlanState *node)
{
	while (IsA(node, SubqueryScanState) || IsA(node, LimitState) || IsA(node, IncrementalSortState))
		node = IsA(node, SubqueryScanState) ? ((SubqueryScanState *) node)->subplan
											: outerPlanState(node);
	return IsA(node, IndexScanState) && ((IndexScanState *) node)->iss_NumOrderByKeys > 0
			   ? (IndexScanState *) node
			   : NULL;
}

GjRowWatch *
gj_row_watch_create(GjJoinState *join_state, PlanState *native, GjGivesUp gives_up)
{
	NestLoopState *loop = (NestLoopState *) native;
	IndexScanState *scan;
	ExprState **place;
	GjRowWatch *watch;

	if (!IsA(native, NestLoopState))
		return NULL;
	scan = find_ordered_scan(innerPlanState(loop));
	place = scan != NULL ? &scan->ss.ps.qual : &loop->js.joinqual;
	if (*place == NULL || contain_subplans((Node *) (*place)->expr) ||
		contain_volatile_functions((Node *) (*place)->expr))
		return NULL;

	/* A scan that is cut short leaves the loop with wrong rows, which no condition may see. */
	if (scan != NULL && (native->qual != NULL || loop->js.joinqual != NULL))
		return NULL;
	watch = palloc(sizeof(GjRowWatch));
	*watch = (GjRowWatch){{T_ExprState, .flags = EEO_FLAG_IS_QUAL, .evalfunc = test_pair},
						  *place,
						  place,
						  loop,
						  scan,
						  join_state,
						  gives_up};
	watch->row = ExecAllocTableSlot(&native->state->es_tupleTable,
									join_state->sides[GJ_OUTER].store.columns, &TTSOpsVirtual);
	*place = &watch->stand_in;
	return watch;
}

TupleTableSlot *
gj_row_watch_begin(GjRowWatch *watch, TupleTableSlot *row, int64 pairs)
{
	watch->began = gj_seconds();
	watch->pairs = 0;
	watch->next_look = pairs;
	watch->has_given_up = false;
	return ExecCopySlot(watch->row, row);
}

void
gj_row_watch_skip(GjRowWatch *watch, bool for_good)
{
	watch->next_look = 0;
	watch->has_given_up = false;
	if (for_good)
		*watch->place = watch->filter;
}
