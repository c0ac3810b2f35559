/*
 * row_queue.c
 *		A queue of rows as a list of tuplestores, each of which is written whole and then read once.
 */
#include "postgres.h"

#include "executor/execPartition.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "nodes/shared/exec/row_queue.h"
#include "support/compat.h"

typedef struct GjRowStretch
{
	Tuplestorestate *rows;
	int64 count; /* of those not read yet */
} GjRowStretch;

static MemoryContext
enter_query_memory(const GjRowQueue *queue)
{
	return MemoryContextSwitchTo(queue->plan->state->es_query_cxt);
}

static GjRowStretch *
begin_stretch(GjRowQueue *queue)
{
	MemoryContext caller = enter_query_memory(queue);
	GjRowStretch *stretch = palloc(sizeof(GjRowStretch));

	*stretch = (GjRowStretch){tuplestore_begin_heap(false, false, work_mem)};
	if (queue->slot == NULL)
		queue->slot = ExecAllocTableSlot(&queue->plan->state->es_tupleTable,
										 queue->side->store.columns, &TTSOpsMinimalTuple, 0);
	MemoryContextSwitchTo(caller);
	return stretch;
}

static void
add_stretch(GjRowQueue *queue, GjRowStretch *stretch, bool at_front)
{
	MemoryContext caller = enter_query_memory(queue);

	queue->stretches =
		list_insert_nth(queue->stretches, at_front ? 0 : list_length(queue->stretches), stretch);
	queue->count += stretch->count;
	MemoryContextSwitchTo(caller);
}

static void
drop_first_stretch(GjRowQueue *queue)
{
	GjRowStretch *stretch = linitial(queue->stretches);

	ExecClearTuple(queue->slot);
	queue->count -= stretch->count;
	queue->stretches = list_delete_first(queue->stretches);
	tuplestore_end(stretch->rows);
	pfree(stretch);
}

/* A plan that has ended is not asked again, since a scan would begin anew. */
static inline TupleTableSlot *
next_of_plan(GjRowQueue *queue)
{
	TupleTableSlot *slot = queue->plan_has_ended ? NULL : ExecProcNode(queue->plan);

	queue->plan_has_ended = TupIsNull(slot);
	return slot;
}

static pg_noinline TupleTableSlot *
next_of_stretches(GjRowQueue *queue)
{
	while (queue->stretches != NIL)
	{
		GjRowStretch *stretch = linitial(queue->stretches);

		if (stretch->count == 0)
		{
			drop_first_stretch(queue);
			continue;
		}
		if (!tuplestore_gettupleslot(stretch->rows, true, false, queue->slot))
			elog(ERROR, "an outer row of a join is missing from its queue");
		stretch->count--;
		queue->count--;
		return queue->slot;
	}
	return next_of_plan(queue);
}

static TupleTableSlot *
next_row(GjRowSource *source)
{
	GjRowQueue *queue = (GjRowQueue *) source;

	return likely(queue->stretches == NIL) ? next_of_plan(queue) : next_of_stretches(queue);
}

/* With changed parameters, the child's next row does the rescan. */
static void
rescan(GjRowSource *source)
{
	GjRowQueue *queue = (GjRowQueue *) source;

	gj_row_queue_clear(queue);
	if (queue->plan->chgParam == NULL)
		ExecReScan(queue->plan);
}

void
gj_row_queue_init(GjRowQueue *queue, GjMatchSide *side)
{
	*queue = (GjRowQueue){.source = {next_row, rescan}, .side = side, .plan = side->child};
	side->source = &queue->source;
}

void
gj_row_queue_read_ahead(GjRowQueue *queue, int64 rows)
{
	GjRowStretch *stretch;
	TupleTableSlot *slot;

	if (queue->count >= rows || queue->plan_has_ended)
		return;
	stretch = begin_stretch(queue);
	for (; queue->count + stretch->count < rows; stretch->count++)
	{
		slot = next_of_plan(queue);
		if (TupIsNull(slot))
			break;
		tuplestore_puttupleslot(stretch->rows, slot);
	}
	add_stretch(queue, stretch, false);
}

void
gj_row_queue_give_back(GjRowQueue *queue)
{
	const GjMatchSide *side = queue->side;

	CHECK_FOR_INTERRUPTS();
	if (queue->given_back == NULL)
		queue->given_back = begin_stretch(queue);
	tuplestore_putvalues(queue->given_back->rows, side->store.columns, side->values, side->nulls);
	queue->given_back->count++;
}

void
gj_row_queue_publish(GjRowQueue *queue)
{
	if (queue->given_back == NULL)
		return;
	add_stretch(queue, queue->given_back, true);
	queue->given_back = NULL;

	/* The side may have seen the end of its rows, which is now further off. */
	Assert(!queue->side->peeked || TupIsNull(queue->side->next_row));
	queue->side->peeked = false;
}

void
gj_row_queue_close(GjRowQueue *queue)
{
	queue->plan_has_ended = true;
}

/*
 * From PostgreSQL 18, all instances of an Append share one state of pruning, which each renumbers
 * as it starts if it is to prune later. So a second instance must leave that to its scans' filters.
 */
static PlanState *
begin_second_instance(const PlanState *first)
{
	List *suspended = NIL;
	PlanState *second;
	ListCell *cell;

	foreach (cell, gj_shared_prunings(first->state))
	{
		PartitionPruneState *pruning = lfirst(cell);

		if (pruning->do_exec_prune)
			suspended = lappend(suspended, pruning);
		pruning->do_exec_prune = false;
	}
	second = ExecInitNode(first->plan, first->state, 0);
	foreach (cell, suspended)
		((PartitionPruneState *) lfirst(cell))->do_exec_prune = true;
	return second;
}

/*
 * A partial plan gets a second instance, which has no shared memory and so returns all rows. Any
 * other is rescanned: it may have a Gather, and the executor shuts down only those that it knows.
 */
void
gj_row_queue_start_over(GjRowQueue *queue, bool is_partial)
{
	MemoryContext caller;

	if (!is_partial)
	{
		rescan(&queue->source);
		return;
	}
	gj_row_queue_clear(queue);
	caller = enter_query_memory(queue);
	queue->plan = begin_second_instance(queue->plan);
	MemoryContextSwitchTo(caller);
}

void
gj_row_queue_clear(GjRowQueue *queue)
{
	queue->side->peeked = queue->plan_has_ended = false;
	gj_row_queue_publish(queue);
	while (queue->stretches != NIL)
		drop_first_stretch(queue);
	if (queue->plan != queue->side->child)
		ExecEndNode(queue->plan);
	queue->plan = queue->side->child;
}
