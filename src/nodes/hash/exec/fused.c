/*
 * fused.c
 *		Running a GpuHashJoin with fused aggregates.
 *
 * Each process reads its next block of outer rows while the engine probes with the one before.
 *
 * No outer row is kept, so a node that can fall back is all or nothing. Each process holds its
 * results until all have theirs. If one has failed, all drop them, and one joins every outer row
 * again by PostgreSQL's own plan.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "nodes/adaptive/exec/switch.h"
#include "nodes/hash/exec/fused.h"
#include "nodes/hash/exec/fused_feed.h"
#include "nodes/hash/exec/fused_states.h"
#include "nodes/hash/exec/hash_join.h"
#include "nodes/shared/exec/explain_aggregates.h"
#include "support/compat.h"

/* One aggregate of the query. */
typedef struct Output
{
	const GjAggregateKind *kind;
	int value; /* the index of the engine's aggregate that has its value */
	int count; /* and of the one that counts its values, or -1 */
} Output;

typedef enum Step
{
	STEP_BUILD,
	STEP_PROBE,      /* a probe is running, and the next block is written */
	STEP_LAST_PROBE, /* the probe of the last block is running */
	STEP_DONE
} Step;

typedef struct HashAggregate
{
	GjJoinState join_state;
	GjEquality equality;
	GjFeed feeds[GJ_SIDE_COUNT];
	Output *outputs;
	int output_count;

	Step step;
	const char *next; /* what is left of the batch */
	const char *end;
	Tuplestorestate *held; /* the results of a node that can fall back; or NULL */
	TupleTableSlot *held_row;
} HashAggregate;

static void
describe_job(GjJoinState *join_state)
{
	join_state->spec.equality = ((HashAggregate *) join_state)->equality;
}

static void
read_inner(GjJoinState *join_state)
{
	join_state->inner.rows[GJ_ROW_USABLE] =
		gj_feed(&((HashAggregate *) join_state)->feeds[GJ_INNER], PG_INT64_MAX);
}

static const GjMatchMethods match_methods = {describe_job, read_inner};

static void
begin_outputs(HashAggregate *node, const CustomScan *plan)
{
	List *values = list_nth(plan->custom_private, GJ_FUSED_VALUES);
	List *counts = list_nth(plan->custom_private, GJ_FUSED_COUNTS);
	int first = list_length(plan->custom_scan_tlist) - list_length(values);

	node->output_count = list_length(values);
	node->outputs = palloc(node->output_count * sizeof(Output));
	for (int i = 0; i < node->output_count; i++)
	{
		Expr *aggregate = list_nth_node(TargetEntry, plan->custom_scan_tlist, first + i)->expr;

		node->outputs[i] = (Output){gj_aggregate_kind(castNode(Aggref, aggregate)->aggfnoid),
									list_nth_int(values, i), list_nth_int(counts, i)};
		Assert(node->outputs[i].kind != NULL);
		Assert(node->outputs[i].value < node->equality.aggregate_count);
	}
}

/* The partial state of one aggregate over the single row of the join that is in the scan tuple. */
static NullableDatum
state_of_row(const HashAggregate *node, const Output *output)
{
	const TupleTableSlot *slot = node->join_state.css.ss.ss_ScanTupleSlot;
	const GjAggregate *aggregate = &node->equality.aggregates[output->value];
	int column = node->feeds[aggregate->of.side].columns[aggregate->of.column];
	Datum value;

	if (aggregate->function == GJ_FUNCTION_COUNT_ROWS)
		return (NullableDatum){output->kind->state(1, 1)};
	if (aggregate->function == GJ_FUNCTION_COUNT_VALUES)
		return (NullableDatum){output->kind->state(!slot->tts_isnull[column], 1)};
	if (slot->tts_isnull[column])
		return (NullableDatum){.isnull = true};
	value = slot->tts_values[column];
	return (NullableDatum){output->kind->state(
		TupleDescAttr(slot->tts_tupleDescriptor, column)->attlen == sizeof(int64)
			? DatumGetInt64(value)
			: DatumGetInt32(value),
		1)};
}

static TupleTableSlot *
aggregate_native_row(GjJoinState *join_state)
{
	HashAggregate *node = (HashAggregate *) join_state;
	PlanState *state = &join_state->css.ss.ps;
	TupleTableSlot *slot = join_state->css.ss.ss_ScanTupleSlot;
	int first = slot->tts_tupleDescriptor->natts - node->output_count;
	MemoryContext caller = MemoryContextSwitchTo(state->ps_ExprContext->ecxt_per_tuple_memory);

	for (int i = 0; i < node->output_count; i++)
	{
		NullableDatum partial = state_of_row(node, &node->outputs[i]);

		slot->tts_values[first + i] = partial.value;
		slot->tts_isnull[first + i] = partial.isnull;
	}
	MemoryContextSwitchTo(caller);
	return ExecProject(state->ps_ProjInfo);
}

static const GjNativeResults native_states = {aggregate_native_row};

static void
begin_join(CustomScanState *state, EState *estate, int eflags)
{
	HashAggregate *node = (HashAggregate *) state;
	const CustomScan *plan = castNode(CustomScan, state->ss.ps.plan);

	gj_join_state_begin(&node->join_state, &match_methods, estate, eflags);
	gj_unpack_bytes(list_nth(plan->custom_private, GJ_FUSED_EQUALITY), &node->equality,
					sizeof(GjEquality));
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		gj_feed_init(&node->feeds[side], &node->join_state, side, &node->equality,
					 list_nth(list_nth(plan->custom_exprs, GJ_FUSED_COLUMNS), side),
					 list_nth(plan->custom_private, GJ_FUSED_KEY_WIDTHS));
	begin_outputs(node, plan);
	if (!node->join_state.fallback.exists)
		return;
	node->held = tuplestore_begin_heap(false, false, work_mem);
	node->held_row =
		ExecInitExtraTupleSlot(estate, ExecGetResultType(&state->ss.ps), &TTSOpsMinimalTuple);
	node->join_state.fallback.is_all_or_nothing = true;
	gj_switch_begin(&node->join_state, &native_states, true, eflags);
}

/* Writes the next block of outer records, which is as many as fill one buffer. */
static void
fill_block(HashAggregate *node)
{
	const GjFeed *feed = &node->feeds[GJ_OUTER];
	int64 records = (int64) (GJ_BUFFER_BYTES / feed->record_bytes);

	node->join_state.block.last = gj_feed(feed, records) < records;
	gj_writer_flush(&node->join_state.sides[GJ_OUTER].writer);
}

static void
probe(HashAggregate *node)
{
	bool last = node->join_state.block.last;

	gj_client_probe(node->join_state.job, last ? GJ_LAST_PROBE : 0);
	node->step = last ? STEP_LAST_PROBE : STEP_PROBE;
	if (!last)
		fill_block(node);
}

static void
start_probing(HashAggregate *node)
{
	node->step = STEP_DONE;
	if (node->join_state.inner.rows[GJ_ROW_USABLE] == 0 && !node->feeds[GJ_OUTER].keeps_null_keys)
		return;
	fill_block(node);
	probe(node);
}

static bool
fetch_batch(HashAggregate *node)
{
	while (node->step != STEP_DONE)
	{
		const char *rows;
		int64 count = gj_client_next(node->join_state.job, &rows);

		if (count > 0)
		{
			node->next = rows;
			node->end = rows + count * node->join_state.job->ticket.result_bytes;
			return true;
		}
		if (node->step == STEP_LAST_PROBE || gj_job_has_failed(&node->join_state))
			node->step = STEP_DONE;
		else
			probe(node);
	}
	return false;
}

static int128
widen(GjInt128 value)
{
	return (int128) ((uint128) value.high << 64 | value.low);
}

/* Puts one of the engine's rows of groups and partial aggregates in the scan tuple. */
static void
load_row(HashAggregate *node, const GjPartialRow *row)
{
	const GjEquality *equality = &node->equality;
	const GjInt128 *values = gj_partial_aggregates(equality, row);
	TupleTableSlot *slot = node->join_state.css.ss.ss_ScanTupleSlot;
	int first = slot->tts_tupleDescriptor->natts - node->output_count;

	for (int i = 0; i < equality->group_count; i++)
	{
		int column = node->feeds[equality->groups[i].side].columns[equality->groups[i].column];

		slot->tts_values[column] = Int64GetDatum(gj_partial_groups(row)[i]);
		slot->tts_isnull[column] = row->null_groups >> i & 1;
	}
	for (int i = 0; i < node->output_count; i++)
	{
		const Output *output = &node->outputs[i];

		slot->tts_isnull[first + i] = row->null_aggregates >> output->value & 1;
		if (!slot->tts_isnull[first + i])
			slot->tts_values[first + i] =
				output->kind->state(widen(values[output->value]),
									output->count >= 0 ? widen(values[output->count]) : 0);
	}
}

static TupleTableSlot *
next_result(HashAggregate *node)
{
	CustomScanState *state = &node->join_state.css;
	ExprContext *context = state->ss.ps.ps_ExprContext;
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	if (node->next == node->end && !fetch_batch(node))
		return NULL;
	ResetExprContext(context);
	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	load_row(node, (const GjPartialRow *) node->next);
	MemoryContextSwitchTo(caller);
	node->next += node->join_state.job->ticket.result_bytes;
	return ExecProject(state->ss.ps.ps_ProjInfo);
}

/*
 * Builds, probes with all of this process's outer rows, and keeps the results only if no process
 * fails. The vote is entered first, since the build may take an outer row to see if there is one.
 */
static void
hold_results(HashAggregate *node)
{
	GjJoinState *join_state = &node->join_state;
	GjVote *vote = &join_state->shared->vote;
	bool is_shared = join_state->shared != &join_state->own;
	bool is_elected;

	node->step = STEP_DONE;
	if (is_shared && !gj_vote_enter(vote))
		return;
	if (!gj_join_state_build(join_state))
	{
		if (is_shared)
			gj_vote_abstain(vote);
		return;
	}
	if (!is_shared)
	{
		gj_vote_init(vote);
		(void) gj_vote_enter(vote);
	}
	start_probing(node);
	for (TupleTableSlot *slot; (slot = next_result(node)) != NULL;)
		tuplestore_puttupleslot(node->held, slot);
	is_elected = gj_vote_cast(vote, !gj_is_stopped(join_state));
	if (!vote->failed)
		return;

	tuplestore_clear(node->held);
	gj_stop(join_state, GJ_NATIVE_REFUSED);
	if (is_elected)
		gj_row_queue_start_over(&join_state->fallback.queue,
								join_state->css.ss.ps.plan->parallel_aware);
	else
		gj_row_queue_close(&join_state->fallback.queue);
}

static TupleTableSlot *
next_held_result(HashAggregate *node)
{
	return tuplestore_gettupleslot(node->held, true, false, node->held_row)
			   ? ExecCopySlot(node->join_state.css.ss.ps.ps_ResultTupleSlot, node->held_row)
			   : NULL;
}

static TupleTableSlot *
exec_join(CustomScanState *state)
{
	HashAggregate *node = (HashAggregate *) state;
	TupleTableSlot *slot;

	if (node->step == STEP_BUILD && node->held != NULL)
		hold_results(node);
	else if (node->step == STEP_BUILD && !gj_join_state_build(&node->join_state))
		node->step = STEP_DONE;
	else if (node->step == STEP_BUILD)
		start_probing(node);
	slot = node->held != NULL ? next_held_result(node) : next_result(node);
	return slot != NULL ? slot : gj_join_state_finish(&node->join_state);
}

static void
end_join(CustomScanState *state)
{
	if (((HashAggregate *) state)->held != NULL)
		tuplestore_end(((HashAggregate *) state)->held);
	gj_join_state_end(state);
}

static void
rescan_join(CustomScanState *state)
{
	HashAggregate *node = (HashAggregate *) state;

	/* The engine holds groups back from an unfinished scan, so its build cannot serve again. */
	if (node->step == STEP_PROBE || node->step == STEP_LAST_PROBE)
		node->join_state.built = false;
	gj_join_state_rescan(&node->join_state);
	node->step = STEP_BUILD;
	node->next = node->end = NULL;
	if (node->held != NULL)
		tuplestore_clear(node->held);
}

static void
explain_join(CustomScanState *state, List *ancestors, ExplainState *es)
{
	GjJoinState *join_state = (GjJoinState *) state;
	const CustomScan *plan = castNode(CustomScan, state->ss.ps.plan);

	gj_explain_join_type(intVal(list_nth(plan->custom_private, GJ_FUSED_JOIN_TYPE)), es);
	gj_explain_expression(join_state, "Hash Cond",
						  list_nth(plan->custom_exprs, GJ_FUSED_CONDITIONS), ancestors, es);
	gj_explain_aggregates(state, ancestors, es);
	gj_join_state_explain(join_state, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_HASH_JOIN_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = exec_join,
	.EndCustomScan = end_join,
	.ReScanCustomScan = rescan_join,
	.ExplainCustomScan = explain_join,
	GJ_JOIN_STATE_METHODS,
};

Node *
gj_create_fused_hash_state(void)
{
	return gj_join_state_create(sizeof(HashAggregate), &exec_methods);
}
