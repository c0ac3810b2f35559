/*
 * slow_row.c
 *		The stand-in for a nested loop's join filter.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "nodes/adaptive/exec/slow_row.h"
#include "support/clock.h"

struct GjRowWatch
{
	ExprState stand_in; /* first, so that test_pair() finds the watch */
	ExprState *filter;
	NestLoopState *loop;
	GjRowQueue *queue;
	GjGivesUp gives_up;
	void *context;

	TupleTableSlot *row;
	double began;
	int64 pairs;
	int64 next_look; /* or 0 once the row is no longer watched */
};

static void
give_back(GjRowWatch *watch)
{
	GjMatchSide *side = watch->queue->side;
	int count = watch->row->tts_tupleDescriptor->natts;

	slot_getallattrs(watch->row);
	memcpy(side->values, watch->row->tts_values, count * sizeof(Datum));
	memcpy(side->nulls, watch->row->tts_isnull, count * sizeof(bool));
	gj_row_queue_give_back(watch->queue);
	gj_row_queue_publish(watch->queue);
}

/* The loop then takes its next outer row, and does not treat this one as unmatched. */
static pg_noinline bool
look(GjRowWatch *watch)
{
	MemoryContext caller = MemoryContextSwitchTo(watch->loop->js.ps.state->es_query_cxt);

	watch->next_look += watch->next_look / 4 + 1;
	if (!watch->loop->nl_MatchedOuter &&
		watch->gives_up(watch->context, watch->pairs, gj_seconds() - watch->began))
	{
		give_back(watch);
		watch->loop->nl_NeedNewOuter = true;
	}
	MemoryContextSwitchTo(caller);
	return watch->loop->nl_NeedNewOuter;
}

static Datum
test_pair(ExprState *stand_in, ExprContext *context, bool *is_null)
{
	GjRowWatch *watch = (GjRowWatch *) stand_in;

	if (likely(++watch->pairs != watch->next_look) || !look(watch))
		return ExecEvalExpr(watch->filter, context, is_null);
	*is_null = false;
	return BoolGetDatum(false);
}

GjRowWatch *
gj_row_watch_create(PlanState *native, GjRowQueue *queue, GjGivesUp gives_up, void *context)
{
	NestLoopState *loop = (NestLoopState *) native;
	GjRowWatch *watch;

	if (!IsA(native, NestLoopState) || loop->js.joinqual == NULL ||
		contain_volatile_functions((Node *) loop->js.joinqual->expr) ||
		contain_subplans((Node *) loop->js.joinqual->expr))
		return NULL;
	watch = palloc(sizeof(GjRowWatch));
	*watch = (GjRowWatch){{T_ExprState, .flags = EEO_FLAG_IS_QUAL, .evalfunc = test_pair},
						  loop->js.joinqual,
						  loop,
						  queue,
						  gives_up,
						  context};
	watch->row = ExecAllocTableSlot(&native->state->es_tupleTable, queue->side->store.columns,
									&TTSOpsVirtual);
	loop->js.joinqual = &watch->stand_in;
	return watch;
}

TupleTableSlot *
gj_row_watch_begin(GjRowWatch *watch, TupleTableSlot *row, int64 pairs)
{
	watch->began = gj_seconds();
	watch->pairs = 0;
	watch->next_look = pairs;
	return ExecCopySlot(watch->row, row);
}

void
gj_row_watch_skip(GjRowWatch *watch, bool for_good)
{
	watch->next_look = 0;
	if (for_good)
		watch->loop->js.joinqual = watch->filter;
}
