/*
 * input.c
 *		Running JoinInput, and finding it in a native plan.
 */
#include "postgres.h"

#include "nodes/adaptive/exec/input.h"
#include "nodes/shared/node_names.h"
#include "support/ensure.h"

typedef struct JoinInput
{
	CustomScanState css;
	GjRowSource *source;
} JoinInput;

static void
begin_input(CustomScanState *node, EState *estate, int eflags)
{
}

static TupleTableSlot *
next_input(CustomScanState *node)
{
	GjRowSource *source = ((JoinInput *) node)->source;
	TupleTableSlot *from = source->next(source);
	TupleTableSlot *to = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (TupIsNull(from))
		return NULL;
	slot_getallattrs(from);
	Assert(from->tts_nvalid == to->tts_tupleDescriptor->natts);
	for (int i = 0; i < from->tts_nvalid; i++)
	{
		to->tts_values[i] = from->tts_values[i];
		to->tts_isnull[i] = from->tts_isnull[i];
	}
	ExecStoreVirtualTuple(to);
	if (node->ss.ps.ps_ProjInfo == NULL)
		return to;
	ResetExprContext(node->ss.ps.ps_ExprContext);
	node->ss.ps.ps_ExprContext->ecxt_scantuple = to;
	return ExecProject(node->ss.ps.ps_ProjInfo);
}

static void
end_input(CustomScanState *node)
{
}

static void
rescan_input(CustomScanState *node)
{
	GjRowSource *source = ((JoinInput *) node)->source;

	if (source->rescan != NULL)
		source->rescan(source);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_JOIN_INPUT_NAME,
	.BeginCustomScan = begin_input,
	.ExecCustomScan = next_input,
	.EndCustomScan = end_input,
	.ReScanCustomScan = rescan_input,
};

static Node *
create_state(CustomScan *plan)
{
	CustomScanState *node = (CustomScanState *) newNode(sizeof(JoinInput), T_CustomScanState);

	node->methods = &exec_methods;
	return (Node *) node;
}

const CustomScanMethods gj_join_input_methods = {
	.CustomName = GJ_JOIN_INPUT_NAME,
	.CreateCustomScanState = create_state,
};

/* Above the join there may be a Result, and below it a Hash, a Material or a Result. */
void
gj_connect_input(PlanState *native, GjSide side, GjRowSource *source)
{
	PlanState *node = native;

	while (innerPlanState(node) == NULL)
		node = outerPlanState(node);
	node = side == GJ_INNER ? innerPlanState(node) : outerPlanState(node);
	while (outerPlanState(node) != NULL)
		node = outerPlanState(node);
	GJ_ENSURE(IsA(node, CustomScanState) && ((CustomScanState *) node)->methods == &exec_methods);
	((JoinInput *) node)->source = source;
}
