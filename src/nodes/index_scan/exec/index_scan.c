/*
 * index_scan.c
 *		The methods of GpuIndexScan.
 *
 * The index gives TIDs by the engine's distance. The node fetches each row, and applies the query's
 * conditions itself.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/ruleutils.h"

#include "client/explain.h"
#include "nodes/index_scan/exec/state.h"
#include "nodes/shared/node_names.h"
#include "support/compat.h"

static Expr *
expression_of(const CustomScanState *node, GjIndexScanExpression which)
{
	return list_nth(castNode(CustomScan, node->ss.ps.plan)->custom_exprs, which);
}

static void
prepare_order(GjIndexScan *scan, Expr *key)
{
	scan->key_type = lookup_type_cache(exprType((Node *) key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	scan->order.ssup_cxt = CurrentMemoryContext;
	scan->order.ssup_nulls_first = scan->options.nulls_first;
	PrepareSortSupportFromOrderingOp(scan->options.searched.factor < 0 ? scan->key_type->gt_opr
																	   : scan->key_type->lt_opr,
									 &scan->order);
}

/* Puts NULL in the key's place among the columns, which spares fetching each row's vector. */
static void
project_without_key(ScanState *scan, const Expr *key)
{
	PlanState *state = &scan->ps;
	List *columns = copyObject(state->plan->targetlist);
	ListCell *cell;

	foreach (cell, columns)
	{
		TargetEntry *column = lfirst(cell);

		if (equal(column->expr, key))
			column->expr = (Expr *) makeNullConst(exprType((Node *) key), -1, InvalidOid);
	}
	state->ps_ProjInfo =
		ExecBuildProjectionInfo(columns, state->ps_ExprContext, state->ps_ResultTupleSlot, state,
								scan->ss_ScanTupleSlot->tts_tupleDescriptor);
}

static void
begin_scan(CustomScanState *node, EState *estate, int eflags)
{
	GjIndexScan *scan = (GjIndexScan *) node;
	PlanState *state = &node->ss.ps;
	const CustomScan *plan = castNode(CustomScan, state->plan);
	Relation table = node->ss.ss_currentRelation;

	/* PostgreSQL has prepared the node for a virtual slot, which has no system columns. */
	ExecInitScanTupleSlot(estate, &node->ss, RelationGetDescr(table), table_slot_callbacks(table),
						  0);
	ExecAssignScanProjectionInfoWithVarno(&node->ss, (int) plan->scan.scanrelid);
	scan->conditions = ExecInitQual(state->plan->qual, state);
	state->qual = NULL;

	gj_unpack_bytes(linitial(plan->custom_private), &scan->options, sizeof(scan->options));
	scan->value = ExecInitExpr(expression_of(node, GJ_INDEX_SCAN_VALUE), state);
	scan->key = ExecInitExpr(expression_of(node, GJ_INDEX_SCAN_KEY), state);
	scan->bound = ExecInitExpr(expression_of(node, GJ_INDEX_SCAN_BOUND), state);
	if (scan->key != NULL)
		prepare_order(scan, scan->key->expr);
	if (scan->options.key_is_unused && state->ps_ProjInfo != NULL)
		project_without_key(&node->ss, expression_of(node, GJ_INDEX_SCAN_KEY));
	if (scan->bound != NULL)
		scan->other_conditions = ExecInitQual(
			list_delete_nth_cell(list_copy(state->plan->qual), scan->options.threshold), state);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	scan->index =
		index_open(scan->options.index, exec_rt_fetch(plan->scan.scanrelid, estate)->rellockmode);
	scan->fetching = table_index_fetch_begin(table, 0);
	scan->context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin index search", ALLOCSET_DEFAULT_SIZES);
	scan->ahead.context = AllocSetContextCreate(CurrentMemoryContext, "gpujoin searches ahead",
												ALLOCSET_DEFAULT_SIZES);
	scan->toast = gj_toast_cursor_create();
	scan->wanted = scan->options.wanted;
	gj_position_reader_init(&scan->reader, &scan->options.searched);
}

static TupleTableSlot *
next_row(ScanState *state)
{
	return gj_index_scan_fetch((GjIndexScan *) state) ? state->ss_ScanTupleSlot
													  : ExecClearTuple(state->ss_ScanTupleSlot);
}

/* For a row that another transaction has changed meanwhile. */
static bool
recheck_row(ScanState *state, TupleTableSlot *slot)
{
	ExprContext *context = state->ps.ps_ExprContext;

	context->ecxt_scantuple = slot;
	return ExecQualAndReset(((GjIndexScan *) state)->conditions, context);
}

static TupleTableSlot *
exec_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

static void
rescan(CustomScanState *node)
{
	GjIndexScan *scan = (GjIndexScan *) node;

	gj_index_scan_end_run(scan);
	ExecScanReScan(&node->ss);
}

static void
end_scan(CustomScanState *node)
{
	GjIndexScan *scan = (GjIndexScan *) node;

	if (scan->index == NULL)
		return;
	gj_index_scan_end_run(scan);
	gj_toast_cursor_close(scan->toast);
	table_index_fetch_end(scan->fetching);
	index_close(scan->index, NoLock);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *es)
{
	const GjIndexScan *scan = (const GjIndexScan *) node;
	List *context = set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, ancestors);

	gj_explain_index(scan->options.index, es);
	if (scan->key != NULL)
		ExplainPropertyText(
			"Order By", deparse_expression((Node *) scan->key->expr, context, es->verbose, false),
			es);
	if (!es->analyze)
		return;
	ExplainPropertyInteger("Index Searches", NULL, scan->searches, es);
	ExplainPropertyInteger("Uncached Searches", NULL,
						   scan->uncached + gj_index_scan_is_uncached(scan), es);
	if (scan->ahead.coming != NULL)
		ExplainPropertyInteger("Batched Searches", NULL, scan->ahead.rows, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_INDEX_SCAN_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = exec_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = rescan,
	.ExplainCustomScan = explain_scan,
};

bool
gj_is_index_scan(const PlanState *node)
{
	return IsA(node, CustomScanState) && ((const CustomScanState *) node)->methods == &exec_methods;
}

static Node *
create_state(CustomScan *plan)
{
	GjIndexScan *scan = (GjIndexScan *) newNode(sizeof(GjIndexScan), T_CustomScanState);

	scan->css.methods = &exec_methods;
	return (Node *) scan;
}

const CustomScanMethods gj_index_scan_methods = {
	.CustomName = GJ_INDEX_SCAN_NAME,
	.CreateCustomScanState = create_state,
};
