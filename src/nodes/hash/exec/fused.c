/*
 * fused.c
 *		Running a GpuHashJoin with fused aggregates.
 *
 * Each process reads its next block of outer rows while the engine probes with the one before.
 */
#include "postgres.h"

#include "miscadmin.h"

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
build(HashAggregate *node)
{
	(void) gj_join_state_build(&node->join_state);
	node->step = STEP_DONE;
	if (node->join_state.inner.rows[GJ_ROW_USABLE] == 0 && !node->feeds[GJ_OUTER].keeps_null_keys)
		return;
	fill_block(node);
	probe(node);
}

static bool
fetch_batch(HashAggregate *node)
{
	if (node->step == STEP_BUILD)
		build(node);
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
		if (node->step == STEP_LAST_PROBE)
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
exec_join(CustomScanState *state)
{
	HashAggregate *node = (HashAggregate *) state;
	ExprContext *context = state->ss.ps.ps_ExprContext;
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	if (node->next == node->end && !fetch_batch(node))
		return gj_join_state_finish(&node->join_state);
	ResetExprContext(context);
	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	load_row(node, (const GjPartialRow *) node->next);
	MemoryContextSwitchTo(caller);
	node->next += node->join_state.job->ticket.result_bytes;
	return ExecProject(state->ss.ps.ps_ProjInfo);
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
	.EndCustomScan = gj_join_state_end,
	.ReScanCustomScan = rescan_join,
	.ExplainCustomScan = explain_join,
	GJ_JOIN_STATE_METHODS,
};

Node *
gj_create_fused_hash_state(void)
{
	return gj_join_state_create(sizeof(HashAggregate), &exec_methods);
}
