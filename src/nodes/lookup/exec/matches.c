/*
 * matches.c
 *		Running JoinMatches. Each scan takes all its rows from the join node, or all from its child.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "nodes/adaptive/exec/switch.h"
#include "nodes/lookup/exec/matches.h"
#include "nodes/shared/exec/project.h"
#include "nodes/shared/node_names.h"
#include "support/clock.h"
#include "support/compat.h"
#include "support/ensure.h"

typedef enum Source
{
	SOURCE_UNDECIDED,
	SOURCE_JOIN,
	SOURCE_CHILD
} Source;

typedef struct JoinMatches
{
	CustomScanState css;
	int param;
	bool is_count;
	PlanState *child;

	/* The child is told of a rescan only when it is needed again. */
	bool child_has_run;
	Bitmapset *changed_params;

	Source source;
	GjJoinState *join; /* or NULL */
	uint64 row_number; /* of the join's outer row */
	int64 count;
	int64 rows_left;
} JoinMatches;

static void
begin_matches(CustomScanState *node, EState *estate, int eflags)
{
	JoinMatches *matches = (JoinMatches *) node;
	const CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);

	matches->param = intVal(list_nth(plan->custom_private, GJ_MATCHES_PARAM));
	matches->is_count = boolVal(list_nth(plan->custom_private, GJ_MATCHES_IS_COUNT));
	matches->child = ExecInitNode(linitial(plan->custom_plans), estate, eflags);
	node->custom_ps = list_make1(matches->child);
}

static void
restart_child(JoinMatches *matches)
{
	if (matches->changed_params != NULL)
		UpdateChangedParamSet(matches->child, matches->changed_params);
	if (matches->child_has_run && matches->child->chgParam == NULL)
		ExecReScan(matches->child);
	bms_free(matches->changed_params);
	matches->changed_params = NULL;
	matches->child_has_run = true;
}

static void
choose_source(JoinMatches *matches)
{
	GjJoinState *join = gj_serving_node(matches->css.ss.ps.state, matches->param);

	if (join != NULL && join != matches->join)
		gj_switch_foresee_for(join, matches->child);
	matches->join = join;
	if (join == NULL || !gj_serves_parameters(join))
	{
		matches->source = SOURCE_CHILD;
		restart_child(matches);
		return;
	}
	matches->source = SOURCE_JOIN;
	matches->row_number = join->serving.row_number;
	matches->count = join->serving.methods->rewind(join);
	matches->rows_left = matches->is_count ? 1 : matches->count;
}

static inline bool
fetch_from_join(JoinMatches *matches, TupleTableSlot *to)
{
	GjJoinState *join = matches->join;
	const TupleTableSlot *from = join->css.ss.ss_ScanTupleSlot;
	int count = to->tts_tupleDescriptor->natts;

	if (matches->rows_left == 0)
		return false;
	matches->rows_left--;
	GJ_ENSURE(join->serving.has_matches && join->serving.row_number == matches->row_number);
	if (count > 0 && !matches->is_count)
		join->serving.methods->load_next(join);
	for (int i = 0; i < count; i++)
	{
		to->tts_values[i] = matches->is_count ? Int64GetDatum(matches->count)
											  : from->tts_values[join->serving.columns[i]];
		to->tts_isnull[i] = !matches->is_count && from->tts_isnull[join->serving.columns[i]];
	}
	return true;
}

/* While the join has PostgreSQL's plan on trial, this is where that plan is timed. */
static pg_noinline bool
fetch_from_child(JoinMatches *matches, TupleTableSlot *to)
{
	double *seconds = matches->join != NULL ? matches->join->serving.native_seconds : NULL;
	double began = seconds != NULL ? gj_seconds() : 0;
	TupleTableSlot *from = ExecProcNode(matches->child);

	if (seconds != NULL)
		*seconds += gj_seconds() - began;
	if (TupIsNull(from))
		return false;
	slot_getallattrs(from);
	for (int i = 0; i < to->tts_tupleDescriptor->natts; i++)
	{
		to->tts_values[i] = from->tts_values[i];
		to->tts_isnull[i] = from->tts_isnull[i];
	}
	return true;
}

static TupleTableSlot *
exec_matches(CustomScanState *scan)
{
	JoinMatches *matches = (JoinMatches *) scan;
	PlanState *node = &scan->ss.ps;
	TupleTableSlot *row = matches->css.ss.ss_ScanTupleSlot;
	ExprContext *context = node->ps_ExprContext;

	if (matches->source == SOURCE_UNDECIDED)
		choose_source(matches);
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ExecClearTuple(row);
		if (!(matches->source == SOURCE_JOIN ? fetch_from_join(matches, row)
											 : fetch_from_child(matches, row)))
			return NULL;
		context->ecxt_scantuple = ExecStoreVirtualTuple(row);
		gj_reset_row_memory(context);
		if (ExecQual(node->qual, context))
			return node->ps_ProjInfo != NULL ? ExecProject(node->ps_ProjInfo) : row;
		InstrCountFiltered1(node, 1);
	}
}

static void
end_matches(CustomScanState *node)
{
	ExecEndNode(((JoinMatches *) node)->child);
}

static void
rescan_matches(CustomScanState *node)
{
	JoinMatches *matches = (JoinMatches *) node;
	MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);

	matches->changed_params = bms_add_members(matches->changed_params, node->ss.ps.chgParam);
	matches->source = SOURCE_UNDECIDED;
	MemoryContextSwitchTo(caller);
}

static void
explain_matches(CustomScanState *node, List *ancestors, ExplainState *es)
{
	ExplainPropertyInteger("Subquery", NULL, ((JoinMatches *) node)->param, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_JOIN_MATCHES_NAME,
	.BeginCustomScan = begin_matches,
	.ExecCustomScan = exec_matches,
	.EndCustomScan = end_matches,
	.ReScanCustomScan = rescan_matches,
	.ExplainCustomScan = explain_matches,
};

static Node *
create_state(CustomScan *plan)
{
	CustomScanState *node = (CustomScanState *) newNode(sizeof(JoinMatches), T_CustomScanState);

	node->methods = &exec_methods;
	return (Node *) node;
}

const CustomScanMethods gj_join_matches_methods = {
	.CustomName = GJ_JOIN_MATCHES_NAME,
	.CreateCustomScanState = create_state,
};
