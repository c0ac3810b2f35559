/*
 * path.c
 *		Putting GpuJoinScan in the place of a Function Scan, which would store every row first.
 *
 * The planner asks the functions' support function for a row count before it makes paths. That
 * loads this library in time for the hook, with nothing preloaded.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "functions/citus.h"
#include "functions/estimate.h"
#include "functions/hidden_table.h"
#include "functions/joins.h"
#include "nodes/function/exec/join_scan.h"
#include "nodes/function/plan/path.h"
#include "nodes/shared/plan/path.h"

PG_FUNCTION_INFO_V1(gpujoin_support);

Datum
gpujoin_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
		gj_check_hidden_tables(((SupportRequestSimplify *) request)->root,
							   (Node *) ((SupportRequestSimplify *) request)->fcall);
	if (IsA(request, SupportRequestRows))
	{
		SupportRequestRows *rows = (SupportRequestRows *) request;

		if (rows->node != NULL && IsA(rows->node, FuncExpr) &&
			gj_find_function(rows->funcid) != NULL)
		{
			rows->rows = gj_estimate_result_rows(rows->root, (FuncExpr *) rows->node);
			PG_RETURN_POINTER(rows);
		}
	}
	PG_RETURN_POINTER(NULL);
}

/* The columns that the query uses, in the order that needs no projection. A whole row is last. */
static List *
scan_targets(RelOptInfo *rel, List *targets, List *quals)
{
	List *expressions = list_make3(targets, rel->reltarget->exprs, quals);
	List *columns = NIL;
	Bitmapset *seen = NULL;
	Var *whole_row = NULL;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) expressions, PVC_RECURSE_PLACEHOLDERS))
	{
		Var *column = lfirst(cell);

		if (column->varno != (int) rel->relid || bms_is_member(column->varattno, seen))
			continue;
		seen = bms_add_member(seen, column->varattno);
		if (column->varattno == InvalidAttrNumber)
			whole_row = column;
		else
			columns = lappend(columns, column);
	}
	if (whole_row != NULL)
		columns = lappend(columns, whole_row);
	return add_to_flat_tlist(NIL, columns);
}

/* The call that a relation scans, if that is all it does. */
static FuncExpr *
only_call(const RangeTblEntry *entry)
{
	Node *call;

	if (entry->rtekind != RTE_FUNCTION || entry->funcordinality ||
		list_length(entry->functions) != 1)
		return NULL;
	call = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
	return IsA(call, FuncExpr) ? (FuncExpr *) call : NULL;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = targets;
	plan->scan.plan.qual = extract_actual_clauses(clauses, false);
	plan->flags = path->flags;
	plan->custom_exprs = list_make1(copyObject(only_call(root->simple_rte_array[rel->relid])));

	/* The executor would open a scanrelid as a table, so the columns are listed instead. */
	plan->custom_scan_tlist = scan_targets(rel, targets, plan->scan.plan.qual);
	plan->methods = &gj_join_scan_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = GJ_JOIN_SCAN_NAME,
	.PlanCustomPath = make_plan,
};

static Path *
make_path(PlannerInfo *root, RelOptInfo *rel, Cost startup_cost, int workers)
{
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;
	QualCost quals = rel->baserestrictcost;
	double rows;

	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->param_info = get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	path->parallel_aware = path->parallel_safe = workers > 0;
	path->parallel_workers = workers;

	/* Returning a row costs a fraction of reading one from a table. */
	rows = path->param_info != NULL ? path->param_info->ppi_rows : rel->rows;
	path->rows = clamp_row_est(rows / gj_parallel_divisor(workers));
	path->startup_cost = startup_cost + quals.startup + path->pathtarget->cost.startup;
	path->total_cost =
		path->startup_cost +
		(GJ_ROW_COST + quals.per_tuple) * rel->tuples / gj_parallel_divisor(workers) +
		path->pathtarget->cost.per_tuple * path->rows;

	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->methods = &path_methods;
	return path;
}

/* The number of workers to return rows. */
static int
choose_workers(PlannerInfo *root, RelOptInfo *rel, FuncExpr *call, const GjFunction *function)
{
	double pages = rel->tuples * gj_result_bytes(function->kind) / BLCKSZ;

	if (!root->glob->parallelModeOK || rel->reloptkind != RELOPT_BASEREL ||
		gj_is_one_of_many(root, rel) || !bms_is_empty(rel->lateral_relids) ||
		!is_parallel_safe(root, (Node *) call->args) ||
		!is_parallel_safe(root, (Node *) rel->baserestrictinfo) ||
		!is_parallel_safe(root, (Node *) rel->reltarget->exprs) ||
		pages < min_parallel_table_scan_size || !gj_input_allows_parallel(root, call) ||
		gj_may_read_citus_table(call))
		return 0;
	return (int) Min(Max(2 * pages / Max(min_parallel_table_scan_size, 1), 2),
					 max_parallel_workers_per_gather);
}

void
gj_add_join_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	FuncExpr *call = only_call(entry);
	const GjFunction *function = call != NULL ? gj_find_function(call->funcid) : NULL;

	/* A row mark needs the row that EvalPlanQual saved, which a Function Scan knows how to give. */
	if (function != NULL && !IS_DUMMY_REL(rel) && root->rowMarks == NIL && !gj_citus_forbids_nodes)
	{
		Cost startup_cost = cpu_tuple_cost * gj_estimate_input_rows(root, call);
		int workers = choose_workers(root, rel, call, function);

		rel->pathlist = NIL;
		add_path(rel, make_path(root, rel, startup_cost, 0));
		if (function->kind == GJ_JOB_PAIRS)
			gj_note_pair_scan(root, linitial(rel->pathlist));
		if (workers > 0)
		{
			/* The function is parallel restricted only because the leader must do the reading. */
			rel->consider_parallel = true;
			add_partial_path(rel, make_path(root, rel, startup_cost, workers));
		}
	}
}
