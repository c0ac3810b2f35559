/*
 * rows.c
 *		From the entries of a search to the rows that the query wants, in its order.
 *
 * Rows that rounding could reorder form a series, which is sorted by the query's key. Rows that
 * have no distance of the engine's are sorted apart, and merged in.
 */
#include "postgres.h"

#include <math.h>

#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "nodes/index_scan/exec/state.h"
#include "support/compat.h"
#include "support/ensure.h"

/* If the conditions pass fewer than one row in so many, the table is read sooner than the index. */
#define SELECTIVE 8

/* How slowly the entries that one value needed are forgotten. Asking twice costs a whole pass. */
#define FADING 0.995

static TupleTableSlot *
scan_tuple(const GjIndexScan *scan)
{
	return scan->css.ss.ss_ScanTupleSlot;
}

static Snapshot
snapshot_of(const GjIndexScan *scan)
{
	return scan->css.ss.ps.state->es_snapshot;
}

static void
add_row(const GjIndexScan *scan, GjKeyedRows *rows, GjKeyedRow row)
{
	MemoryContext outer = MemoryContextSwitchTo(scan->context);

	gj_keyed_rows_add(rows, row);
	MemoryContextSwitchTo(outer);
}

static ExprContext *
row_context(const GjIndexScan *scan)
{
	ExprContext *context = scan->css.ss.ps.ps_ExprContext;

	ResetExprContext(context);
	context->ecxt_scantuple = scan_tuple(scan);
	return context;
}

/* Tests the scan tuple, whose distance is infinite if the engine has none. */
static bool
is_wanted(GjIndexScan *scan, double distance)
{
	bool is_sure = distance < scan->run.radii.sure && scan->has_called_threshold;
	bool passes = ExecQual(is_sure ? scan->other_conditions : scan->conditions, row_context(scan));

	scan->has_called_threshold |= passes;
	if (!passes)
		InstrCountFiltered1(scan, 1);
	return passes;
}

/* Puts the visible version of an entry's row in the scan tuple. False unless the query wants it. */
static bool
fetch_wanted(GjIndexScan *scan, GjFound found)
{
	bool has_more = false;

	CHECK_FOR_INTERRUPTS();
	pgstat_count_index_tuples(scan->index, 1);
	if (!table_index_fetch_tuple(scan->fetching, &found.tid, snapshot_of(scan), scan_tuple(scan),
								 &has_more, NULL))
	{
		/* The attempt has overwritten the last row, which fetch_again() must not take for itself.
		 */
		ExecClearTuple(scan_tuple(scan));
		return false;
	}
	pgstat_count_heap_fetch(scan->index);
	if (gj_index_search_frontier(scan->run.search) < INFINITY)
		add_row(scan, &scan->run.seen, (GjKeyedRow){.tid = scan_tuple(scan)->tts_tid});
	return is_wanted(scan, found.distance);
}

/* For a row that has been in the scan tuple. */
static void
fetch_again(const GjIndexScan *scan, ItemPointerData tid)
{
	TupleTableSlot *slot = scan_tuple(scan);
	bool is_visible = (!TTS_EMPTY(slot) && ItemPointerEquals(&slot->tts_tid, &tid)) ||
					  table_tuple_fetch_row_version(scan->css.ss.ss_currentRelation, &tid,
													snapshot_of(scan), slot);

	GJ_ENSURE(is_visible);
}

/* The row's vector is lent to the slot from the TOAST cursor, which is quicker than the operator.
 */
static Datum
evaluate_key(const GjIndexScan *scan, bool *is_null)
{
	ExprContext *context = row_context(scan);
	TupleTableSlot *row = scan_tuple(scan);
	AttrNumber column = scan->index->rd_index->indkey.values[0];
	MemoryContext outer = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool is_left = column == InvalidAttrNumber;
	Datum stored = is_left ? (Datum) 0 : slot_getattr(row, column, &is_left);
	Datum key;

	if (!is_left)
		row->tts_values[column - 1] = gj_toast_cursor_fetch(scan->toast, stored);
	key = ExecEvalExpr(scan->key, context, is_null);
	if (!is_left)
		row->tts_values[column - 1] = stored;
	MemoryContextSwitchTo(outer);
	return key;
}

static GjKeyedRow
with_key(const GjIndexScan *scan)
{
	GjKeyedRow row = {.tid = scan_tuple(scan)->tts_tid};
	MemoryContext outer;

	row.key = evaluate_key(scan, &row.is_null);
	outer = MemoryContextSwitchTo(scan->context);
	if (!row.is_null)
		row.key = datumCopy(row.key, scan->key_type->typbyval, scan->key_type->typlen);
	MemoryContextSwitchTo(outer);
	return row;
}

static bool
fetch_from_table(GjIndexScan *scan)
{
	while (table_scan_getnextslot(scan->run.table_scan, ForwardScanDirection, scan_tuple(scan)))
		if (!gj_keyed_rows_have(&scan->run.seen, scan_tuple(scan)->tts_tid) &&
			is_wanted(scan, INFINITY))
			return true;
	return false;
}

/* Goes on with the rows of the table that have not been seen. If sorts, they join the others. */
static void
leave_index(GjIndexScan *scan, bool sorts)
{
	GjScanRun *run = &scan->run;

	run->has_left_index = true;
	run->table_scan =
		table_beginscan(scan->css.ss.ss_currentRelation, snapshot_of(scan), 0, NULL, 0);
	gj_keyed_rows_sort_by_tid(&run->seen);
	if (!sorts)
		return;
	while (fetch_from_table(scan))
		add_row(scan, &run->others, with_key(scan));
	table_endscan(run->table_scan);
	run->table_scan = NULL;
	gj_keyed_rows_sort(&run->others);
}

/* Moves the frontier on, or leaves the index. */
static void
look_further(GjIndexScan *scan)
{
	GjScanRun *run = &scan->run;

	if (gj_index_search_may_ask(run->search) && gj_index_search_ask(&run->search, 1))
		return;
	if (run->passed * SELECTIVE < run->taken)
		leave_index(scan, scan->key != NULL);
	else
		gj_index_search_read_pages(run->search);
}

/* The nearest usable entry that is left and may pass the threshold, or NULL. */
static const GjFound *
peek(GjIndexScan *scan)
{
	GjScanRun *run = &scan->run;

	while (run->search != NULL && !run->has_left_index)
	{
		const GjFound *found = gj_index_search_peek(run->search);
		double frontier = gj_index_search_frontier(run->search);

		if (found != NULL || frontier > run->radii.possible || frontier == INFINITY)
			return found != NULL && found->distance <= run->radii.possible ? found : NULL;
		look_further(scan);
	}
	return NULL;
}

/* fetch_wanted() for the entry that peek() gave. */
static bool
take_entry(GjIndexScan *scan)
{
	bool passes =
		fetch_wanted(scan, gj_index_search_take(scan->run.search, scan->css.ss.ss_currentRelation));

	scan->run.taken++;
	scan->run.passed += passes;
	return passes;
}

/* Fetches the next wanted row of a class that is not usable. A NULL passes no threshold. */
static bool
fetch_of_class(GjIndexScan *scan, GjRowClass class)
{
	GjScanRun *run = &scan->run;

	if (run->search == NULL || run->has_left_index || (class == GJ_ROW_NULL && scan->bound != NULL))
		return false;
	for (GjFoundList *found = gj_index_search_class(run->search, class); found->count > 0;)
		if (fetch_wanted(scan, found->items[--found->count]))
			return true;
	return false;
}

static void
take_class(GjIndexScan *scan, GjRowClass class)
{
	if (!fetch_of_class(scan, class))
		return;
	do
		add_row(scan, &scan->run.others, with_key(scan));
	while (fetch_of_class(scan, class));
	gj_keyed_rows_sort(&scan->run.others);
}

static GjRadii
find_radii(const GjIndexScan *scan, int32 dims, double lengths)
{
	const GjDistanceExpr *bounded = &scan->options.bounded;
	double bound;

	if (scan->bound == NULL)
		return (GjRadii){INFINITY, -INFINITY};
	if (!gj_evaluate_bound(scan->bound, scan->css.ss.ps.ps_ExprContext, &bound))
		return (GjRadii){-INFINITY, -INFINITY};
	bound = gj_distance_expr_invert(bounded, bound);
	return gj_threshold_radii(bounded, gj_distance_expr_tolerance(bounded, dims, lengths), bound,
							  bound);
}

static void
begin_search(GjIndexScan *scan, GjFormat format, const void *position)
{
	const GjDistanceExpr *searched = &scan->options.searched;
	GjScanRun *run = &scan->run;
	MemoryContext outer = MemoryContextSwitchTo(scan->context);
	double lengths;

	run->search = gj_index_scan_search(scan, format, position);
	MemoryContextSwitchTo(outer);
	if (gj_index_search_frontier(run->search) == -INFINITY)
		look_further(scan);
	lengths = scan->reader.length * gj_index_search_longest(run->search);
	run->tolerance = gj_distance_expr_tolerance(searched, format.dims, lengths);
	run->radii = find_radii(scan, format.dims, lengths);
	if (scan->key == NULL)
		return;
	take_class(scan, GJ_ROW_UNSUPPORTED);
	if (scan->options.nulls_first)
		take_class(scan, GJ_ROW_NULL);

	/* A degenerate row's key is NULL or NaN, which is above all numbers. */
	if (scan->options.nulls_first || searched->factor < 0)
		take_class(scan, GJ_ROW_DEGENERATE);
}

/* From a NULL every distance is NULL, so no row passes a threshold, and any order is right. */
static void
begin_run(GjIndexScan *scan)
{
	GjPositionReader *reader = &scan->reader;
	MemoryContext outer = MemoryContextSwitchTo(scan->context);
	GjValueFormat format = {0};
	NullableDatum value;
	char *position = NULL;
	GjRowClass class;

	GJ_ENSURE(IsMVCCSnapshot(snapshot_of(scan)));
	value.value =
		ExecEvalExprSwitchContext(scan->value, scan->css.ss.ps.ps_ExprContext, &value.isnull);
	if ((class = gj_position_reader_open(reader, value, &format)) == GJ_ROW_USABLE)
	{
		position = palloc(gj_position_bytes(reader->position.element, format.dims));
		class = gj_position_reader_write(reader, position);
	}
	MemoryContextSwitchTo(outer);

	scan->searches++;
	pgstat_count_index_scan(scan->index);
	scan->run = (GjScanRun){true, .series = {&scan->order}, .others = {&scan->order}};
	if (class == GJ_ROW_USABLE)
		begin_search(
			scan, (GjFormat){scan->options.searched.metric, reader->position.element, format.dims},
			position);
	else if (class != GJ_ROW_NULL || scan->bound == NULL)
		leave_index(scan, class != GJ_ROW_NULL && scan->key != NULL);
}

/*
 * Fills the series up to the first entry whose key cannot be before that of any row in it. A key
 * may have to fetch the row's vector, so one that would not be compared is not computed.
 */
static void
take_series(GjIndexScan *scan)
{
	GjScanRun *run = &scan->run;
	GjKeyedRows *series = &run->series;
	double most = 0;

	for (const GjFound *next; (next = peek(scan)) != NULL;)
	{
		GjFound found = *next;
		double margin = gj_tolerance_at(run->tolerance, found.distance);

		if (!gj_keyed_rows_are_empty(series) && found.distance - margin >= most)
			break;
		if (!take_entry(scan))
			continue;
		add_row(scan, series, (GjKeyedRow){.tid = scan_tuple(scan)->tts_tid});
		most = found.distance + margin;
	}
	if (series->end - series->first <= 1 && gj_keyed_rows_are_empty(&run->others))
		return;
	for (size_t i = series->first; i < series->end; i++)
	{
		CHECK_FOR_INTERRUPTS();
		fetch_again(scan, series->rows[i].tid);
		series->rows[i] = with_key(scan);
	}
	gj_keyed_rows_sort(series);
}

static bool
fetch_in_order(GjIndexScan *scan)
{
	GjScanRun *run = &scan->run;
	ItemPointerData tid;

	if (gj_keyed_rows_are_empty(&run->series))
		take_series(scan);
	if (gj_keyed_rows_are_empty(&run->series))
	{
		take_class(scan, GJ_ROW_DEGENERATE);
		take_class(scan, GJ_ROW_NULL);
	}
	if (!gj_keyed_rows_take(&run->series, &run->others, &tid))
		return false;
	fetch_again(scan, tid);
	return true;
}

static bool
fetch_in_any_order(GjIndexScan *scan)
{
	while (peek(scan) != NULL)
		if (take_entry(scan))
			return true;
	for (GjRowClass class = GJ_ROW_USABLE + 1; class < GJ_ROW_EXCLUDED; class ++)
		if (fetch_of_class(scan, class))
			return true;
	return false;
}

bool
gj_index_scan_fetch(GjIndexScan *scan)
{
	GjScanRun *run = &scan->run;

	if (!run->has_begun)
		begin_run(scan);
	if (run->table_scan == NULL &&
		(scan->key != NULL ? fetch_in_order(scan) : fetch_in_any_order(scan)))
		return true;
	if (run->table_scan == NULL)
		return false;
	if (fetch_from_table(scan))
		return true;

	/* A scan that has ended would begin again. */
	table_endscan(run->table_scan);
	run->table_scan = NULL;
	return false;
}

bool
gj_index_scan_is_uncached(const GjIndexScan *scan)
{
	const GjScanRun *run = &scan->run;

	return run->has_left_index || (run->search != NULL && !gj_index_search_is_cached(run->search));
}

void
gj_index_scan_end_run(GjIndexScan *scan)
{
	GjScanRun *run = &scan->run;

	if (!run->has_begun)
		return;
	scan->uncached += gj_index_scan_is_uncached(scan);
	scan->wanted = Max(Min((double) run->taken, 2 * scan->wanted + 1), FADING * scan->wanted);
	if (run->table_scan != NULL)
		table_endscan(run->table_scan);
	*run = (GjScanRun){0};
	MemoryContextReset(scan->context);
}
