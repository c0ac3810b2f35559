/*
 * join_scan.c
 *		Running GpuJoinScan.
 *
 * Rows go from the engine's buffers straight into a virtual slot. Under a Gather, the leader reads
 * the tables and starts the job before any worker is launched, and then every process takes whole
 * batches from the engine. The leader holds the job until the node ends, after its workers.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "client/explain.h"
#include "functions/call.h"
#include "nodes/function/exec/join_scan.h"
#include "nodes/function/exec/pair_count.h"
#include "nodes/shared/counters.h"
#include "nodes/shared/exec/explain_aggregates.h"
#include "support/compat.h"
#include "support/privileges.h"

/* How far ahead to prefetch in a batch, which another core has just written. */
#define PREFETCH_BYTES 1024

typedef struct JoinScan
{
	CustomScanState css;
	const GjFunction *function;
	Oid declaration; /* the SQL function that the query calls */
	List *arguments;
	Bitmapset *parameters;   /* that the arguments use */
	bool has_subplan;        /* the arguments have a subquery, which may use other parameters */
	GjResultColumn *columns; /* the scan tuple's columns, but for the whole row */
	int column_count;
	TupleDesc whole_row_type; /* if the scan tuple ends with the whole row */
	GjPairCount *count;       /* if the node counts pairs */
	bool direct;              /* the scan tuple is the result, and takes no memory */
	bool verbatim; /* direct, and each value is eight bytes of the engine's row, unchanged */

	MemoryContext context; /* of the join */
	GjResultStream *join;
	GjStreamTicket *ticket; /* in shared memory, while the scan runs in parallel */

	/* The rows returned so far, kept once a rescan with the same arguments is likely. */
	Tuplestorestate *replay;
	TupleTableSlot *replay_slot;
	bool was_cut_short; /* the join was released before its last row, so replay is incomplete */
} JoinScan;

static void
map_columns(JoinScan *scan, const CustomScan *plan)
{
	ListCell *cell;

	scan->columns = palloc(list_length(plan->custom_scan_tlist) * sizeof(GjResultColumn));
	if (plan->custom_private != NIL)
	{
		scan->count = palloc(sizeof(GjPairCount));
		scan->count->by_left_id = boolVal(linitial(plan->custom_private));
	}
	foreach (cell, plan->custom_scan_tlist)
	{
		const Var *column = (const Var *) lfirst_node(TargetEntry, cell)->expr;

		Assert(scan->whole_row_type == NULL); /* the whole row comes last */
		if (IsA(column, Aggref))
			scan->columns[scan->column_count++] = GJ_PAIR_COUNT_COLUMN;
		else if (column->varattno == InvalidAttrNumber)
			scan->whole_row_type =
				BlessTupleDesc(get_expr_result_tupdesc(linitial(plan->custom_exprs), false));
		else
			scan->columns[scan->column_count++] = scan->function->columns[column->varattno - 1];
	}
}

/* Starts to keep the rows in scan->replay, unless the scan is parallel. */
static void
keep_rows(JoinScan *scan)
{
	ScanState *state = &scan->css.ss;
	MemoryContext outer;

	Assert(scan->replay == NULL);
	if (state->ps.plan->parallel_aware)
		return;
	outer = MemoryContextSwitchTo(state->ps.state->es_query_cxt);
	scan->replay = tuplestore_begin_heap(false, false, work_mem);
	scan->replay_slot = ExecInitExtraTupleSlot(
		state->ps.state, state->ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	MemoryContextSwitchTo(outer);
}

static void
begin_scan(CustomScanState *node, EState *estate, int eflags)
{
	JoinScan *scan = (JoinScan *) node;
	const CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);
	const FuncExpr *call = linitial_node(FuncExpr, plan->custom_exprs);

	gj_check_execute(call->funcid);
	scan->declaration = call->funcid;
	scan->function = gj_find_function(call->funcid);
	if (scan->function == NULL)
		elog(ERROR, "function %u is not a join", call->funcid);
	scan->arguments = ExecInitExprList(call->args, &node->ss.ps);
	scan->context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin join", ALLOCSET_DEFAULT_SIZES);
	map_columns(scan, plan);
	gj_nodes_begun++;

	scan->parameters = pull_paramids((Expr *) call);
	scan->has_subplan = contain_subplans((Node *) call);
	if (eflags & EXEC_FLAG_REWIND)
		keep_rows(scan);
}

static void
end_join(JoinScan *scan)
{
	scan->join = NULL;
	scan->direct = scan->verbatim = scan->was_cut_short = false;
	MemoryContextReset(scan->context);
}

static bool
is_id(GjResultColumn column)
{
	return column.kind <= GJ_COLUMN_PROBE_ID || column.kind == GJ_COLUMN_CLUSTER_ID;
}

static bool
returns_ids(const JoinScan *scan)
{
	for (int i = 0; i < scan->column_count; i++)
		if (is_id(scan->columns[i]))
			return true;
	return scan->whole_row_type != NULL;
}

/* Sets direct and verbatim, for the join's id maps. */
static void
choose_fetch(JoinScan *scan)
{
	const PlanState *state = &scan->css.ss.ps;
	bool as_given = true;

	scan->direct = state->qual == NULL && state->ps_ProjInfo == NULL && scan->replay == NULL &&
				   scan->whole_row_type == NULL;
	for (int side = 0; side < GJ_SIDE_COUNT && returns_ids(scan); side++)
	{
		scan->direct &= !gj_id_map_allocates(&scan->join->input.id_maps[side]);
		as_given &= scan->join->input.id_maps[side].kind == GJ_IDS_AS_GIVEN;
	}
	scan->verbatim = scan->direct && scan->count == NULL && as_given;
	for (int i = 0; i < scan->column_count; i++)
		scan->verbatim &= scan->columns[i].kind <= GJ_COLUMN_NUMBER;
}

static void
set_join(JoinScan *scan, GjResultStream *join)
{
	Assert(scan->join == NULL);
	scan->join = join;
	choose_fetch(scan);
}

static void
begin_join(JoinScan *scan, bool shared)
{
	MemoryContext outer = MemoryContextSwitchTo(scan->context);
	NullableDatum *arguments = palloc(list_length(scan->arguments) * sizeof(NullableDatum));
	GjJoinRequest request;
	ListCell *cell;

	foreach (cell, scan->arguments)
	{
		NullableDatum *argument = &arguments[foreach_current_index(cell)];

		argument->value =
			ExecEvalExpr(lfirst(cell), scan->css.ss.ps.ps_ExprContext, &argument->isnull);
	}
	request = gj_parse_call(scan->function, scan->declaration, arguments);
	if (scan->count != NULL)
		gj_pair_count_request(scan->count, &request.spec);

	PushActiveSnapshot(scan->css.ss.ps.state->es_snapshot);
	set_join(scan, gj_results_begin(&request, shared));
	PopActiveSnapshot();
	MemoryContextSwitchTo(outer);
}

static void
attach_join(JoinScan *scan)
{
	MemoryContext outer = MemoryContextSwitchTo(scan->context);

	set_join(scan, gj_results_attach(scan->ticket));
	MemoryContextSwitchTo(outer);
}

static inline TupleTableSlot *
fetch_row(JoinScan *scan, TupleTableSlot *slot)
{
	const char *row = unlikely(scan->count != NULL) ? gj_pair_count_next(scan->count, scan->join)
													: gj_results_next(scan->join);

	ExecClearTuple(slot);
	if (row == NULL && scan->ticket == NULL)
		gj_results_release(scan->join);
	if (row == NULL)
		return NULL;
	gj_results_values(scan->join, row, scan->columns, scan->column_count, slot->tts_values,
					  slot->tts_isnull);
	if (unlikely(scan->whole_row_type != NULL))
	{
		Datum values[GJ_MAX_RESULT_COLUMNS];
		bool nulls[GJ_MAX_RESULT_COLUMNS];

		gj_results_values(scan->join, row, scan->function->columns, scan->function->column_count,
						  values, nulls);
		slot->tts_values[scan->column_count] =
			HeapTupleGetDatum(heap_form_tuple(scan->whole_row_type, values, nulls));
		slot->tts_isnull[scan->column_count] = false;
	}
	return ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
next_scan_tuple(JoinScan *scan)
{
	TupleTableSlot *slot = scan->css.ss.ss_ScanTupleSlot;
	MemoryContext outer;

	if (scan->replay != NULL && !tuplestore_ateof(scan->replay) &&
		tuplestore_gettupleslot(scan->replay, true, false, scan->replay_slot))
		return ExecCopySlot(slot, scan->replay_slot);

	outer = MemoryContextSwitchTo(scan->css.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
	slot = fetch_row(scan, slot);
	MemoryContextSwitchTo(outer);
	if (scan->replay != NULL && slot != NULL)
		tuplestore_puttupleslot(scan->replay, slot);
	return slot;
}

/*
 * Does the work of ExecScan(), which would take this node for a pushed-down join in an EvalPlanQual
 * recheck. The node never has a row mark, so there it is in a subquery, and just runs again.
 */
static pg_noinline TupleTableSlot *
next_result(JoinScan *scan)
{
	PlanState *state = &scan->css.ss.ps;
	ExprContext *context = state->ps_ExprContext;

	if (scan->join == NULL && scan->ticket != NULL)
		attach_join(scan);
	else if (scan->join == NULL)
		begin_join(scan, false);

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		context->ecxt_scantuple = next_scan_tuple(scan);
		if (context->ecxt_scantuple == NULL)
			return NULL;
		if (ExecQual(state->qual, context))
			return state->ps_ProjInfo != NULL ? ExecProject(state->ps_ProjInfo)
											  : context->ecxt_scantuple;
		InstrCountFiltered1(state, 1);
	}
}

static TupleTableSlot *
exec_scan(CustomScanState *node)
{
	JoinScan *scan = (JoinScan *) node;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	GjResultStream *join = scan->join;
	const char *row;

	if (!scan->verbatim || join->next == join->end || TTS_EMPTY(slot) || TTS_SHOULDFREE(slot))
		return scan->direct ? fetch_row(scan, slot) : next_result(scan);

	/* The slot's last row has no NULL and owns no memory, so only the values need change. */
	row = gj_results_next(join);
	__builtin_prefetch(row + PREFETCH_BYTES);
	for (int i = 0; i < scan->column_count; i++)
		slot->tts_values[i] = Int64GetDatum(*(const int64 *) (row + scan->columns[i].offset));
	return slot;
}

static void
end_scan(CustomScanState *node)
{
	JoinScan *scan = (JoinScan *) node;

	end_join(scan);
	if (scan->replay != NULL)
		tuplestore_end(scan->replay);
}

static void
rescan(CustomScanState *node)
{
	JoinScan *scan = (JoinScan *) node;
	const Bitmapset *changed = node->ss.ps.chgParam;
	bool same_call =
		!scan->was_cut_short &&
		(changed == NULL || (!scan->has_subplan && !bms_overlap(changed, scan->parameters)));

	/* share_join() restarts a parallel scan, and may have done so already. */
	if (scan->ticket != NULL || scan->join == NULL)
		return;
	if (same_call && scan->replay != NULL)
	{
		tuplestore_rescan(scan->replay);
		return;
	}

	/* Nothing warns of rescans in a correlated subquery until the first one comes. */
	if (same_call)
		keep_rows(scan);
	else if (scan->replay != NULL)
		tuplestore_clear(scan->replay);
	end_join(scan);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *parallel)
{
	return sizeof(GjStreamTicket);
}

/* Starts the job in the leader, before the workers are launched, and publishes its ticket. */
static void
share_join(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	JoinScan *scan = (JoinScan *) node;

	Assert(scan->count == NULL && scan->replay == NULL);
	end_join(scan);
	begin_join(scan, true);
	scan->ticket = shared;
	*scan->ticket = gj_results_share(scan->join, returns_ids(scan));
	choose_fetch(scan);
}

static void
begin_worker(CustomScanState *node, shm_toc *toc, void *shared)
{
	((JoinScan *) node)->ticket = shared;
}

/* Ends nothing, as it is also called between a cursor's fetches and while workers still run. */
static void
shut_down(CustomScanState *node)
{
	JoinScan *scan = (JoinScan *) node;

	if (scan->ticket != NULL && scan->join != NULL)
		gj_results_update_stats(scan->join);
	scan->ticket = NULL;
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *es)
{
	JoinScan *scan = (JoinScan *) node;

	ExplainPropertyText("Function", get_func_name(scan->declaration), es);
	gj_explain_aggregates(node, ancestors, es);
	if (es->analyze && scan->join != NULL)
	{
		GjStats stats;

		if (OidIsValid(scan->join->index))
			gj_explain_index(scan->join->index, es);
		gj_results_update_stats(scan->join);
		stats = scan->count != NULL ? gj_pair_count_stats(scan->count, scan->join->stats)
									: scan->join->stats;
		gj_explain_job(&stats, scan->join->input.readers, scan->join->read_seconds, es);
	}
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_JOIN_SCAN_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = exec_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = rescan,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = share_join,
	.ReInitializeDSMCustomScan = share_join,
	.InitializeWorkerCustomScan = begin_worker,
	.ShutdownCustomScan = shut_down,
	.ExplainCustomScan = explain_scan,
};

bool
gj_is_join_scan(const PlanState *node)
{
	return IsA(node, CustomScanState) && ((const CustomScanState *) node)->methods == &exec_methods;
}

void
gj_join_scan_release(PlanState *node)
{
	JoinScan *scan = (JoinScan *) node;

	if (scan->join == NULL)
		return;
	scan->was_cut_short |= !scan->join->ended;
	gj_results_release(scan->join);
}

static Node *
create_state(CustomScan *plan)
{
	JoinScan *scan = (JoinScan *) newNode(sizeof(JoinScan), T_CustomScanState);

	scan->css.methods = &exec_methods;
	return (Node *) scan;
}

const CustomScanMethods gj_join_scan_methods = {
	.CustomName = GJ_JOIN_SCAN_NAME,
	.CreateCustomScanState = create_state,
};
