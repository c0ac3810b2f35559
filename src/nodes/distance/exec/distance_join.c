/*
 * distance_join.c
 *		GpuDistanceJoin's methods. rows.c finds its rows.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"

#include "nodes/adaptive/exec/switch.h"
#include "nodes/distance/exec/distance_join.h"
#include "nodes/distance/exec/rows.h"
#include "nodes/shared/exec/explain_aggregates.h"
#include "nodes/shared/exec/project.h"
#include "support/compat.h"

static void
release_memory(GjJoinState *join_state)
{
	GjDistanceJoin *join = (GjDistanceJoin *) join_state;

	if (join->counts != NULL)
		gj_row_counts_release(join->counts);
	if (join->served != NULL)
		gj_served_pairs_clear(join->served, 0);
}

static TupleTableSlot *
flush_native_counts(GjJoinState *join_state)
{
	return gj_row_counts_store(((GjDistanceJoin *) join_state)->counts)
			   ? gj_join_state_project(join_state)
			   : NULL;
}

static TupleTableSlot *
count_native_row(GjJoinState *join_state)
{
	GjDistanceJoin *join = (GjDistanceJoin *) join_state;

	gj_row_counts_take_joined(join->counts);
	return join->counts_by_row ? flush_native_counts(join_state) : NULL;
}

static const GjNativeResults native_counts = {count_native_row, flush_native_counts};

static void
begin_switch(GjDistanceJoin *join, int eflags)
{
	GjJoinState *join_state = &join->join_state;
	GjFallback *fallback = &join_state->fallback;

	if (!fallback->exists)
		return;
	fallback->diverts_strays = join->served == NULL;
	fallback->holds_matches = join->counts == NULL && !gj_wants_one_match(join) &&
							  (join->served == NULL || join->served->keeps_pairs);
	fallback->drops_matches = join->before != NULL || join->after != NULL;
	gj_switch_begin(join_state, join->counts != NULL ? &native_counts : NULL,
					join_state->self.columns != NULL && !fallback->drops_matches, eflags);
}

static void
begin_join(CustomScanState *node, EState *estate, int eflags)
{
	GjDistanceJoin *join = (GjDistanceJoin *) node;
	const CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);
	List *lists = plan->custom_exprs;
	List *used = list_make2(plan->scan.plan.targetlist, plan->scan.plan.qual);
	ListCell *cell;

	gj_join_state_begin(&join->join_state, &gj_position_methods, estate, eflags);
	join->join_state.release_memory = release_memory;
	join->type = intVal(lsecond(plan->custom_private));
	join->before = ExecInitQual(list_nth(lists, GJ_DISTANCE_BEFORE), &node->ss.ps);
	join->threshold = ExecInitQual(list_nth(lists, GJ_DISTANCE_THRESHOLD), &node->ss.ps);
	join->after = ExecInitQual(list_nth(lists, GJ_DISTANCE_AFTER), &node->ss.ps);
	join->nearness = ExecInitQual(list_nth(lists, GJ_DISTANCE_NEARNESS), &node->ss.ps);
	join->match_bytes = gj_result_bytes(join->join_state.plan.options.kind);

	/* With no other condition, a semi or anti join needs only one inner row at each position. */
	if (join->join_state.plan.options.kind == GJ_JOB_NEAREST && join->before == NULL &&
		join->after == NULL)
		join->join_state.duplicates_kept = 1;
	if (list_length(lists) > GJ_DISTANCE_COUNTED)
	{
		join->counts =
			gj_row_counts_create(&join->join_state, list_nth(lists, GJ_DISTANCE_COUNTED));
		Assert(join->type == JOIN_INNER || join->type == JOIN_LEFT);
		join->counts_by_row = boolVal(llast(plan->custom_private));
	}

	if (join->join_state.plan.options.serves)
	{
		Assert(IS_OUTER_JOIN(join->type));
		gj_serving_begin(&join->join_state, &gj_distance_serving_methods);
		join->served = gj_served_pairs_create(join->join_state.plan.served_columns != NIL);
	}

	/* A self probe spreads a row's pairs over all processes, so nothing may be kept by row. */
	if (join->type == JOIN_INNER && !(eflags & EXEC_FLAG_EXPLAIN_ONLY) &&
		(join->counts == NULL || (!join->counts_by_row && !join->counts->reads[GJ_OUTER])))
		gj_self_join_allow(&join->join_state);

	foreach (cell, pull_var_clause((Node *) used, 0))
		join->returns[lfirst_node(Var, cell)->varattno <=
							  join->join_state.sides[GJ_OUTER].store.columns->natts
						  ? GJ_OUTER
						  : GJ_INNER] = true;
	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
		join->loads[side] = join->returns[side] || join->before != NULL || join->after != NULL;
	begin_switch(join, eflags);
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
	if (join->counts != NULL)
		(void) gj_row_counts_store(join->counts);
}

static void
explain_join(CustomScanState *node, List *ancestors, ExplainState *es)
{
	GjDistanceJoin *join = (GjDistanceJoin *) node;
	List *lists = castNode(CustomScan, node->ss.ps.plan)->custom_exprs;
	List *filters =
		list_concat_copy(list_nth(lists, GJ_DISTANCE_BEFORE), list_nth(lists, GJ_DISTANCE_AFTER));

	if (join->served == NULL)
		gj_explain_join_type(join->type, es);
	gj_explain_expression(&join->join_state, "Distance Cond",
						  list_nth(lists, GJ_DISTANCE_THRESHOLD), ancestors, es);
	gj_explain_expression(&join->join_state, "Key Cond", list_nth(lists, GJ_DISTANCE_KEYS),
						  ancestors, es);
	gj_explain_expression(&join->join_state, "Join Filter", (Node *) filters, ancestors, es);
	if (join->counts != NULL)
		gj_explain_aggregates(node, ancestors, es);
	gj_join_state_explain(&join->join_state, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = gj_distance_join_next,
	.EndCustomScan = gj_join_state_end,
	.ReScanCustomScan = rescan_join,
	.ExplainCustomScan = explain_join,
	GJ_JOIN_STATE_METHODS,
};

static Node *
create_state(CustomScan *plan)
{
	return gj_join_state_create(sizeof(GjDistanceJoin), &exec_methods);
}

const CustomScanMethods gj_distance_join_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.CreateCustomScanState = create_state,
};
