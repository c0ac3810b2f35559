/*
 * distance_join.c
 *		GpuDistanceJoin's methods. rows.c finds its rows.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"

#include "nodes/distance/exec/distance_join.h"
#include "nodes/distance/exec/rows.h"
#include "nodes/shared/exec/explain_aggregates.h"
#include "support/compat.h"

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
release_memory(GjJoinState *join_state)
{
	GjDistanceJoin *join = (GjDistanceJoin *) join_state;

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

	gj_join_state_begin(&join->join_state, &gj_position_methods, estate, eflags);
	join->join_state.release_memory = release_memory;
	join->type = intVal(lsecond(plan->custom_private));
	join->before = ExecInitQual(list_nth(plan->custom_exprs, BEFORE), &node->ss.ps);
	join->threshold = ExecInitQual(list_nth(plan->custom_exprs, THRESHOLD), &node->ss.ps);
	join->after = ExecInitQual(list_nth(plan->custom_exprs, AFTER), &node->ss.ps);
	join->nearness = ExecInitQual(list_nth(plan->custom_exprs, NEARNESS), &node->ss.ps);
	join->match_bytes = gj_result_bytes(join->join_state.plan.options.kind);

	/* For a semi or anti join, one row at a position is as good as all. */
	if (join->join_state.plan.options.kind == GJ_JOB_NEAREST && join->before == NULL &&
		join->after == NULL)
		join->join_state.duplicates_kept = 1;
	if (list_length(plan->custom_exprs) > COUNTED)
	{
		join->counts =
			gj_row_counts_create(&join->join_state, list_nth(plan->custom_exprs, COUNTED));
		join->counts_by_row = boolVal(llast(plan->custom_private));
	}

	/* Any other join has to know when it has seen all of an outer row's pairs. */
	if (join->type == JOIN_INNER &&
		(join->counts == NULL || (!join->counts_by_row && !join->counts->reads[GJ_OUTER])))
		gj_self_join_allow(&join->join_state);

	foreach (cell, pull_var_clause((Node *) used, 0))
		join->returns[lfirst_node(Var, cell)->varattno <=
							  join->join_state.sides[GJ_OUTER].store.columns->natts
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

	gj_join_state_rescan(&join->join_state);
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
	gj_explain_expression(&join->join_state, "Distance Cond", list_nth(lists, THRESHOLD), ancestors,
						  es);
	gj_explain_expression(&join->join_state, "Key Cond", list_nth(lists, KEYS), ancestors, es);
	gj_explain_expression(
		&join->join_state, "Join Filter",
		(Node *) list_concat_copy(list_nth(lists, BEFORE), list_nth(lists, AFTER)), ancestors, es);
	gj_explain_aggregates(node, ancestors, es);
	gj_join_state_explain(&join->join_state, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = exec_join,
	.EndCustomScan = gj_join_state_end,
	.ReScanCustomScan = rescan_join,
	.ExplainCustomScan = explain_join,
	GJ_JOIN_STATE_METHODS,
};

static Node *
create_state(CustomScan *plan)
{
	GjDistanceJoin *join = (GjDistanceJoin *) newNode(sizeof(GjDistanceJoin), T_CustomScanState);

	join->join_state.css.methods = &exec_methods;
	return (Node *) join;
}

const CustomScanMethods gj_distance_join_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.CreateCustomScanState = create_state,
};
