/*
 * join.c
 *		GpuDistanceJoin's methods. rows.c finds its rows.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "executor/aggregate/explain.h"
#include "executor/distance/join.h"
#include "executor/distance/rows.h"

/* The items of custom_exprs. */
enum
{
	KEYS = 1,
	BEFORE,
	THRESHOLD,
	AFTER,
	NEARNESS,
	COUNTED
};

static void
release_memory(GjMatcher *matcher)
{
	GjDistanceJoin *join = (GjDistanceJoin *) matcher;

	if (join->counts != NULL)
		gj_row_counts_release(join->counts);
}

static void
begin_join(CustomScanState *node, EState *estate, int eflags)
{
	GjDistanceJoin *join = (GjDistanceJoin *) node;
	const CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);
	List *used = list_make2(plan->scan.plan.targetlist, plan->scan.plan.qual);
	ListCell *cell;

	gj_matcher_begin(&join->matcher, &gj_position_methods, estate, eflags);
	join->matcher.release_memory = release_memory;
	join->type = intVal(lsecond(plan->custom_private));
	join->before = ExecInitQual(list_nth(plan->custom_exprs, BEFORE), &node->ss.ps);
	join->threshold = ExecInitQual(list_nth(plan->custom_exprs, THRESHOLD), &node->ss.ps);
	join->after = ExecInitQual(list_nth(plan->custom_exprs, AFTER), &node->ss.ps);
	join->nearness = ExecInitQual(list_nth(plan->custom_exprs, NEARNESS), &node->ss.ps);
	join->match_bytes = gj_result_bytes(join->matcher.plan.options.kind);

	/* For a semi or anti join, one row at a position is as good as all. */
	if (join->matcher.plan.options.kind == GJ_JOB_NEAREST && join->before == NULL &&
		join->after == NULL)
		join->matcher.crowd_k = 1;
	if (list_length(plan->custom_exprs) > COUNTED)
	{
		join->counts = gj_row_counts_create(&join->matcher, list_nth(plan->custom_exprs, COUNTED));
		join->counts_by_row = boolVal(llast(plan->custom_private));
	}

	/* Any other join has to know when it has seen all of an outer row's pairs. */
	if (join->type == JOIN_INNER &&
		(join->counts == NULL || (!join->counts_by_row && !join->counts->reads[GJ_OUTER])))
		gj_self_join_allow(&join->matcher);

	foreach (cell, pull_var_clause((Node *) used, 0))
		join->returns[lfirst_node(Var, cell)->varattno <=
							  join->matcher.sides[GJ_OUTER].store.columns->natts
						  ? GJ_OUTER
						  : GJ_INNER] = true;
}

static TupleTableSlot *
exec_join(CustomScanState *node)
{
	return gj_distance_join_next((GjDistanceJoin *) node);
}

static void
rescan_join(CustomScanState *node)
{
	GjDistanceJoin *join = (GjDistanceJoin *) node;

	gj_matcher_rescan(&join->matcher);
	join->step = GJ_STEP_FILL;
	join->next = join->end = NULL;
	list_free(join->full_rows);
	join->full_rows = NIL;
}

static void
explain_join(CustomScanState *node, List *ancestors, ExplainState *es)
{
	GjDistanceJoin *join = (GjDistanceJoin *) node;
	List *lists = castNode(CustomScan, node->ss.ps.plan)->custom_exprs;

	gj_explain_join_type(join->type, es);
	gj_explain_expression(&join->matcher, "Distance Cond", list_nth(lists, THRESHOLD), ancestors,
						  es);
	gj_explain_expression(&join->matcher, "Key Cond", list_nth(lists, KEYS), ancestors, es);
	gj_explain_expression(
		&join->matcher, "Join Filter",
		(Node *) list_concat_copy(list_nth(lists, BEFORE), list_nth(lists, AFTER)), ancestors, es);
	gj_explain_aggregates(node, ancestors, es);
	gj_matcher_explain(&join->matcher, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = exec_join,
	.EndCustomScan = gj_matcher_end,
	.ReScanCustomScan = rescan_join,
	.ExplainCustomScan = explain_join,
	GJ_MATCHER_METHODS,
};

static Node *
create_state(CustomScan *plan)
{
	GjDistanceJoin *join = (GjDistanceJoin *) newNode(sizeof(GjDistanceJoin), T_CustomScanState);

	join->matcher.css.methods = &exec_methods;
	return (Node *) join;
}

const CustomScanMethods gj_distance_join_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.CreateCustomScanState = create_state,
};
