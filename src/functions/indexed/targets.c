/*
 * targets.c
 *		Starts the query that would read a table, and fetches single rows through its scans.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "rewrite/rewriteManip.h"
#include "storage/bufmgr.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"

#include "functions/indexed/state.h"
#include "index/access_method.h"
#include "index/records.h"
#include "support/compat.h"
#include "tables/read.h"

/* An index's expressions as a scan's plan would have them. */
static List *
for_scan(List *expressions, const Scan *scan)
{
	ChangeVarNodes((Node *) expressions, 1, (int) scan->scanrelid, 0);
	return expressions;
}

static bool
has_position(Relation index, const Scan *scan)
{
	const Var *position = (const Var *) llast_node(TargetEntry, scan->plan.targetlist)->expr;
	AttrNumber column = index->rd_index->indkey.values[0];

	if (column == InvalidAttrNumber)
		return equal(linitial(for_scan(RelationGetIndexExpressions(index), scan)), position);
	return IsA(position, Var) && position->varattno == column;
}

/* Whether an index has all of a scan's positions, and its cache can have them as this element. */
static bool
serves(Relation index, const Scan *scan, GjElement element)
{
	GjPosition stored;

	if (!gj_is_usable_index(index) || !has_position(index, scan) ||
		!predicate_implied_by(for_scan(RelationGetIndexPredicate(index), scan), scan->plan.qual,
							  false))
		return false;
	gj_index_position_init(&stored, index);
	return element == stored.element ||
		   (element == GJ_ELEMENT_F64 && stored.element == GJ_ELEMENT_F32);
}

static bool
add_target(GjTargets *targets, ScanState *scan, GjElement element)
{
	Relation table = scan->ss_currentRelation;
	const Plan *plan = scan->ps.plan;
	ListCell *cell;

	if (contain_volatile_functions((Node *) list_make2(plan->qual, plan->targetlist)))
		return false;
	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		GjTarget *target;

		if (!serves(index, (const Scan *) plan, element))
		{
			index_close(index, NoLock);
			continue;
		}
		target = palloc(sizeof(GjTarget));
		*target = (GjTarget){scan, index, table_index_fetch_begin(table, 0)};
		targets->list = lappend(targets->list, target);
		targets->bytes += (double) RelationGetNumberOfBlocks(index) * BLCKSZ;
		targets->rows +=
			plan->qual != NIL ? Max(index->rd_rel->reltuples, plan->plan_rows) : plan->plan_rows;
		targets->share += plan->plan_rows;
		return true;
	}
	return false;
}

static bool
add_targets(GjTargets *targets, PlanState *node, GjElement element)
{
	const AppendState *append = (const AppendState *) node;

	if (IsA(node, SeqScanState))
		return add_target(targets, (ScanState *) node, element);
	for (int i = 0; IsA(node, AppendState) && i < append->as_nplans; i++)
		if (!add_targets(targets, append->appendplans[i], element))
			return false;
	return IsA(node, AppendState);
}

/* How long a search takes would tell how near such rows are. */
static bool
may_hide_rows(const GjTargets *targets, const CachedPlanSource *source)
{
	bool is_guarded = source->dependsOnRLS;
	ListCell *cell;

	foreach (cell, targets->query->plannedstmt->rtable)
		is_guarded |= lfirst_node(RangeTblEntry, cell)->security_barrier;
	foreach (cell, is_guarded ? targets->list : NIL)
		if (((const GjTarget *) lfirst(cell))->scan->ps.qual != NULL)
			return true;
	return false;
}

bool
gj_open_targets(GjTargets *targets, const GjSource *source, GjElement element)
{
	SPIPlanPtr query = gj_prepare_rows(source);
	const CachedPlanSource *prepared = linitial(SPI_plan_get_plan_sources(query));
	PlannedStmt *statement = pg_plan_query(copyObject(linitial_node(Query, prepared->query_list)),
										   prepared->query_string, 0, NULL, NULL);

	if (statement->subplans != NIL ||
		!(IsA(statement->planTree, SeqScan) || IsA(statement->planTree, Append)))
		return false;
	statement->jitFlags = PGJIT_NONE;
	*targets = (GjTargets){CreateQueryDesc(statement, prepared->query_string, GetActiveSnapshot(),
										   InvalidSnapshot, None_Receiver, NULL, NULL, 0)};
	ExecutorStart(targets->query, 0);
	if (add_targets(targets, targets->query->planstate, element) && targets->list != NIL &&
		gj_delivers(source, targets->query->tupDesc) && !may_hide_rows(targets, prepared))
	{
		targets->share /= targets->rows;
		return true;
	}
	gj_close_targets(targets);
	return false;
}

void
gj_close_targets(GjTargets *targets)
{
	ListCell *cell;

	foreach (cell, targets->list)
	{
		const GjTarget *target = lfirst(cell);

		table_index_fetch_end(target->fetching);
		index_close(target->index, NoLock);
	}
	ExecutorFinish(targets->query);
	ExecutorEnd(targets->query);
	FreeQueryDesc(targets->query);
}

TupleTableSlot *
gj_target_fetch(const GjTarget *target, ItemPointerData tid)
{
	PlanState *node = &target->scan->ps;
	TupleTableSlot *row = target->scan->ss_ScanTupleSlot;
	bool has_more = false;

	CHECK_FOR_INTERRUPTS();
	pgstat_count_index_tuples(target->index, 1);
	if (!table_index_fetch_tuple(target->fetching, &tid, node->state->es_snapshot, row, &has_more,
								 NULL))
		return NULL;
	pgstat_count_heap_fetch(target->index);
	ResetExprContext(node->ps_ExprContext);
	node->ps_ExprContext->ecxt_scantuple = row;
	if (!ExecQual(node->qual, node->ps_ExprContext))
		return NULL;
	if (node->ps_ProjInfo != NULL)
		row = ExecProject(node->ps_ProjInfo);
	slot_getallattrs(row);
	return row;
}
