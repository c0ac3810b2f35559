/*
 * index_scan.c
 *		Running GpuIndexScan.
 *
 * The index gives TIDs by the engine's distance. The node fetches each row, and applies all of the
 * query's conditions itself. Rows that rounding could reorder form a series, which is sorted by the
 * query's key. Rows that have no distance of the engine's are sorted apart, and merged in.
 */
#include "postgres.h"

#include <math.h>

#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "common/distance.h"
#include "index/search.h"
#include "nodes/index_scan/exec/index_scan.h"
#include "nodes/index_scan/exec/keyed_rows.h"
#include "nodes/shared/node_names.h"
#include "spellings/match_plan.h"
#include "support/compat.h"
#include "support/ensure.h"

typedef struct IndexScanNode
{
	CustomScanState css;
	GjIndexScanOptions options;
	ExprState *value;
	ExprState *key;
	ExprState *bound;
	ExprState *conditions; /* not left to ExecScan(), as they must come before the key */
	const TypeCacheEntry *key_type;
	SortSupportData order;
	Relation index;
	IndexFetchTableData *fetching;
	int64 searches;
	int64 uncached; /* of those that have ended */

	/* Of one search. */
	MemoryContext context;
	GjIndexSearch *search; /* or NULL before it */
	GjTolerance tolerance;
	double radius;
	GjKeyedRows series;
	GjKeyedRows others;
	TableScanDesc table_scan; /* in place of the index, if too many rows are within the radius */
} IndexScanNode;

static Expr *
expression_of(const CustomScanState *node, GjIndexScanExpression which)
{
	return list_nth(castNode(CustomScan, node->ss.ps.plan)->custom_exprs, which);
}

static void
prepare_order(IndexScanNode *scan, Expr *key)
{
	scan->key_type = lookup_type_cache(exprType((Node *) key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	scan->order.ssup_cxt = CurrentMemoryContext;
	scan->order.ssup_nulls_first = scan->options.nulls_first;
	PrepareSortSupportFromOrderingOp(scan->options.searched.factor < 0 ? scan->key_type->gt_opr
																	   : scan->key_type->lt_opr,
									 &scan->order);
}

static void
begin_scan(CustomScanState *node, EState *estate, int eflags)
{
	IndexScanNode *scan = (IndexScanNode *) node;
	PlanState *state = &node->ss.ps;
	const CustomScan *plan = castNode(CustomScan, state->plan);
	Relation table = node->ss.ss_currentRelation;

	/* PostgreSQL has prepared the node for a virtual slot, which has no system columns. */
	ExecInitScanTupleSlot(estate, &node->ss, RelationGetDescr(table), table_slot_callbacks(table));
	ExecAssignScanProjectionInfoWithVarno(&node->ss, (int) plan->scan.scanrelid);
	scan->conditions = ExecInitQual(state->plan->qual, state);
	state->qual = NULL;

	gj_unpack_bytes(linitial(plan->custom_private), &scan->options, sizeof(scan->options));
	scan->value = ExecInitExpr(expression_of(node, GJ_INDEX_SCAN_VALUE), state);
	scan->key = ExecInitExpr(expression_of(node, GJ_INDEX_SCAN_KEY), state);
	scan->bound = ExecInitExpr(expression_of(node, GJ_INDEX_SCAN_BOUND), state);
	if (scan->key != NULL)
		prepare_order(scan, scan->key->expr);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	scan->index =
		index_open(scan->options.index, exec_rt_fetch(plan->scan.scanrelid, estate)->rellockmode);
	scan->fetching = table_index_fetch_begin(table);
	scan->context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin index search", ALLOCSET_DEFAULT_SIZES);
}

/* Puts the visible version of an entry's row, if there is one, in the scan tuple. */
static bool
fetch(IndexScanNode *scan, ItemPointerData tid)
{
	ScanState *state = &scan->css.ss;
	MemoryContext outer = MemoryContextSwitchTo(state->ps.state->es_query_cxt);
	bool has_more = false;
	bool found = table_index_fetch_tuple(scan->fetching, &tid, state->ps.state->es_snapshot,
										 state->ss_ScanTupleSlot, &has_more, NULL);

	MemoryContextSwitchTo(outer);
	return found;
}

static bool
conditions_hold(IndexScanNode *scan)
{
	ExprContext *context = scan->css.ss.ps.ps_ExprContext;

	ResetExprContext(context);
	context->ecxt_scantuple = scan->css.ss.ss_ScanTupleSlot;
	return ExecQual(scan->conditions, context);
}

static bool
fetch_wanted(IndexScanNode *scan, ItemPointerData tid)
{
	CHECK_FOR_INTERRUPTS();
	pgstat_count_index_tuples(scan->index, 1);
	if (!fetch(scan, tid))
		return false;
	pgstat_count_heap_fetch(scan->index);
	if (conditions_hold(scan))
		return true;
	InstrCountFiltered1(scan, 1);
	return false;
}

static void
add_if_wanted(IndexScanNode *scan, GjKeyedRows *rows, ItemPointerData tid)
{
	GjKeyedRow row = {.tid = tid};
	MemoryContext outer;

	if (!fetch_wanted(scan, tid))
		return;
	row.key = ExecEvalExprSwitchContext(scan->key, scan->css.ss.ps.ps_ExprContext, &row.is_null);
	outer = MemoryContextSwitchTo(scan->context);
	if (!row.is_null)
		row.key = datumCopy(row.key, scan->key_type->typbyval, scan->key_type->typlen);
	gj_keyed_rows_add(rows, row);
	MemoryContextSwitchTo(outer);
}

/* The entries of a class that is not usable. A NULL passes no threshold. */
static GjFoundList *
entries_of(IndexScanNode *scan, GjRowClass class)
{
	static GjFoundList none;

	return class == GJ_ROW_NULL && scan->bound != NULL ? &none
													   : gj_index_search_class(scan->search, class);
}

/* Moves the wanted rows of a class that is not usable to scan->others. */
static void
take_class(IndexScanNode *scan, GjRowClass class)
{
	GjFoundList *found = entries_of(scan, class);

	if (found->count == 0)
		return;
	for (size_t i = 0; i < found->count; i++)
		add_if_wanted(scan, &scan->others, found->items[i].tid);
	found->count = 0;
	gj_keyed_rows_sort(&scan->others);
}

/* The engine's distance beyond which no usable row passes the threshold. */
static double
find_radius(IndexScanNode *scan, int32 dims, double lengths)
{
	const GjDistanceExpr *bounded = &scan->options.bounded;
	bool is_null;
	Datum bound = ExecEvalExprSwitchContext(scan->bound, scan->css.ss.ps.ps_ExprContext, &is_null);
	double distance;

	if (is_null)
		return -INFINITY;
	distance = gj_distance_expr_invert(
		bounded, gj_number_value(exprType((Node *) scan->bound->expr), bound));
	distance += gj_tolerance_at(gj_distance_expr_tolerance(bounded, dims, lengths), distance);
	return isnan(distance) ? INFINITY : distance;
}

static void
search(IndexScanNode *scan)
{
	const GjDistanceExpr *searched = &scan->options.searched;
	Snapshot snapshot = scan->css.ss.ps.state->es_snapshot;
	MemoryContext outer = MemoryContextSwitchTo(scan->context);
	GjValueFormat format = {0};
	GjPositionReader reader;
	NullableDatum value;
	char *position = NULL;
	double lengths;

	GJ_ENSURE(IsMVCCSnapshot(snapshot));
	value.value =
		ExecEvalExprSwitchContext(scan->value, scan->css.ss.ps.ps_ExprContext, &value.isnull);
	gj_position_reader_init(&reader, searched);
	if (gj_position_reader_open(&reader, value, &format) == GJ_ROW_USABLE)
		position = palloc(gj_position_bytes(reader.position.element, format.dims));
	if (position != NULL && gj_position_reader_write(&reader, position) != GJ_ROW_USABLE)
		position = NULL;
	scan->search = gj_index_search(
		scan->index, snapshot, (GjFormat){searched->metric, reader.position.element, format.dims},
		position);
	scan->searches++;

	lengths = reader.length * gj_index_search_longest(scan->search);
	scan->tolerance = gj_distance_expr_tolerance(searched, format.dims, lengths);
	scan->radius = scan->bound != NULL ? find_radius(scan, format.dims, lengths) : INFINITY;
	scan->series = scan->others = (GjKeyedRows){&scan->order};
	MemoryContextSwitchTo(outer);

	if (scan->key == NULL && !gj_index_search_reaches(scan->search, scan->radius))
		scan->table_scan = table_beginscan(scan->css.ss.ss_currentRelation, snapshot, 0, NULL);
	if (scan->key == NULL)
		return;
	take_class(scan, GJ_ROW_UNSUPPORTED);
	if (scan->options.nulls_first)
		take_class(scan, GJ_ROW_NULL);

	/* A degenerate row's key is NULL or NaN, which is above all numbers. */
	if (scan->options.nulls_first || searched->factor < 0)
		take_class(scan, GJ_ROW_DEGENERATE);
}

/* The nearest usable entry that is left and may pass the threshold, or NULL. */
static const GjFound *
peek(IndexScanNode *scan)
{
	const GjFound *found = gj_index_search_peek(scan->search);

	return found != NULL && found->distance <= scan->radius ? found : NULL;
}

/* Fills scan->series up to the first entry whose key cannot be before that of any row in it. */
static void
take_series(IndexScanNode *scan)
{
	double most = 0;

	for (const GjFound *next; (next = peek(scan)) != NULL;)
	{
		GjFound found = *next;
		double margin = gj_tolerance_at(scan->tolerance, found.distance);
		size_t before = scan->series.end - scan->series.first;

		if (before > 0 && found.distance - margin >= most)
			break;
		gj_index_search_drop(scan->search);
		add_if_wanted(scan, &scan->series, found.tid);
		if (scan->series.end - scan->series.first > before)
			most = found.distance + margin;
	}
	gj_keyed_rows_sort(&scan->series);
}

static bool
fetch_in_order(IndexScanNode *scan)
{
	ItemPointerData tid;
	bool is_visible;

	if (gj_keyed_rows_are_empty(&scan->series))
		take_series(scan);
	if (gj_keyed_rows_are_empty(&scan->series))
	{
		take_class(scan, GJ_ROW_DEGENERATE);
		take_class(scan, GJ_ROW_NULL);
	}
	if (!gj_keyed_rows_take(&scan->series, &scan->others, &tid))
		return false;
	is_visible = fetch(scan, tid);
	GJ_ENSURE(is_visible);
	return true;
}

static bool
fetch_in_any_order(IndexScanNode *scan)
{
	for (const GjFound *next; (next = peek(scan)) != NULL;)
	{
		ItemPointerData tid = next->tid;

		gj_index_search_drop(scan->search);
		if (fetch_wanted(scan, tid))
			return true;
	}
	for (GjRowClass class = GJ_ROW_USABLE + 1; class < GJ_ROW_EXCLUDED; class ++)
		for (GjFoundList *found = entries_of(scan, class); found->count > 0;)
			if (fetch_wanted(scan, found->items[--found->count].tid))
				return true;
	return false;
}

static bool
fetch_from_table(IndexScanNode *scan)
{
	while (table_scan_getnextslot(scan->table_scan, ForwardScanDirection,
								  scan->css.ss.ss_ScanTupleSlot))
	{
		if (conditions_hold(scan))
			return true;
		InstrCountFiltered1(scan, 1);
	}
	return false;
}

static bool
fetch_next(IndexScanNode *scan)
{
	if (scan->key != NULL)
		return fetch_in_order(scan);
	return scan->table_scan != NULL ? fetch_from_table(scan) : fetch_in_any_order(scan);
}

static TupleTableSlot *
next_row(ScanState *state)
{
	IndexScanNode *scan = (IndexScanNode *) state;

	if (scan->search == NULL)
		search(scan);
	return fetch_next(scan) ? state->ss_ScanTupleSlot : ExecClearTuple(state->ss_ScanTupleSlot);
}

/* For a row that another transaction has changed meanwhile. */
static bool
recheck_row(ScanState *state, TupleTableSlot *slot)
{
	ExprContext *context = state->ps.ps_ExprContext;

	context->ecxt_scantuple = slot;
	return ExecQualAndReset(((IndexScanNode *) state)->conditions, context);
}

static TupleTableSlot *
exec_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

static int64
uncached_searches(const IndexScanNode *scan)
{
	return scan->uncached + (scan->search != NULL && (scan->table_scan != NULL ||
													  !gj_index_search_is_cached(scan->search)));
}

static void
end_search(IndexScanNode *scan)
{
	if (scan->search == NULL)
		return;
	scan->uncached = uncached_searches(scan);
	if (scan->table_scan != NULL)
		table_endscan(scan->table_scan);
	scan->table_scan = NULL;
	scan->search = NULL;
	MemoryContextReset(scan->context);
}

static void
rescan(CustomScanState *node)
{
	IndexScanNode *scan = (IndexScanNode *) node;

	end_search(scan);
	ExecScanReScan(&node->ss);
}

static void
end_scan(CustomScanState *node)
{
	IndexScanNode *scan = (IndexScanNode *) node;

	if (scan->index == NULL)
		return;
	end_search(scan);
	table_index_fetch_end(scan->fetching);
	index_close(scan->index, NoLock);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *es)
{
	const IndexScanNode *scan = (const IndexScanNode *) node;
	const char *name = get_rel_name(scan->options.index);
	List *context = set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, ancestors);

	ExplainPropertyText("Index Name",
						es->format == EXPLAIN_FORMAT_TEXT ? quote_identifier(name) : name, es);
	if (scan->key != NULL)
		ExplainPropertyText(
			"Order By", deparse_expression((Node *) scan->key->expr, context, es->verbose, false),
			es);
	if (!es->analyze)
		return;
	ExplainPropertyInteger("Index Searches", NULL, scan->searches, es);
	ExplainPropertyInteger("Uncached Searches", NULL, uncached_searches(scan), es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_INDEX_SCAN_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = exec_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = rescan,
	.ExplainCustomScan = explain_scan,
};

static Node *
create_state(CustomScan *plan)
{
	IndexScanNode *scan = (IndexScanNode *) newNode(sizeof(IndexScanNode), T_CustomScanState);

	scan->css.methods = &exec_methods;
	return (Node *) scan;
}

const CustomScanMethods gj_index_scan_methods = {
	.CustomName = GJ_INDEX_SCAN_NAME,
	.CreateCustomScanState = create_state,
};
