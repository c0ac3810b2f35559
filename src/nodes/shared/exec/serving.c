/*
 * serving.c
 *		Returning an outer row whose matches a subquery will ask for, and recognizing it again.
 */
#include "postgres.h"

#include "utils/datum.h"

#include "nodes/shared/exec/project.h"

typedef struct GjServedArgument
{
	const ParamExecData *parameter;
	int column;
	int16 length;
	bool by_value;
} GjServedArgument;

static int
column_of(List *columns, int index)
{
	return list_nth_node(Var, columns, index)->varattno - 1;
}

void
gj_serving_begin(GjJoinState *join_state, const GjServingMethods *methods)
{
	const GjMatchPlan *plan = &join_state->plan;
	PlanState *node = &join_state->css.ss.ps;
	TupleTableSlot *scan_tuple = join_state->css.ss.ss_ScanTupleSlot;
	GjServing *serving = &join_state->serving;
	int count = list_length(plan->served_arguments);

	*serving = (GjServing){.methods = methods,
						   .columns = palloc(list_length(plan->served_columns) * sizeof(int)),
						   .context = CreateExprContext(node->state),
						   .arguments = palloc(count * sizeof(GjServedArgument)),
						   .argument_count = count};
	serving->context->ecxt_scantuple = scan_tuple;
	node->ps_ProjInfo->pi_exprContext = serving->context;
	for (int i = 0; i < list_length(plan->served_columns); i++)
		serving->columns[i] = column_of(plan->served_columns, i);
	for (int i = 0; i < count; i++)
	{
		int number = DatumGetInt32(list_nth_node(Const, plan->served_params, i)->constvalue);
		int column = column_of(plan->served_arguments, i);
		Form_pg_attribute attribute = TupleDescAttr(scan_tuple->tts_tupleDescriptor, column);

		serving->arguments[i] = (GjServedArgument){&node->state->es_param_exec_vals[number], column,
												   attribute->attlen, attribute->attbyval};
	}
}

TupleTableSlot *
gj_serve_row(GjJoinState *join_state, bool has_matches)
{
	PlanState *node = &join_state->css.ss.ps;
	GjServing *serving = &join_state->serving;

	node->state->es_param_exec_vals[join_state->plan.options.service_param].value =
		PointerGetDatum(join_state);
	serving->row_number++;
	serving->has_matches = has_matches;
	gj_reset_row_memory(serving->context);
	if (!ExecQual(node->qual, serving->context))
	{
		InstrCountFiltered1(node, 1);
		return NULL;
	}
	return gj_join_state_can_copy(join_state) ? gj_join_state_copy_result(join_state)
											  : ExecProject(node->ps_ProjInfo);
}

TupleTableSlot *
gj_serve_stray_row(GjJoinState *join_state)
{
	join_state->native_rows++;
	join_state->native_reason = Max(join_state->native_reason, GJ_NATIVE_STRAY_ROWS);
	return gj_serve_row(join_state, false);
}

bool
gj_serves_parameters(const GjJoinState *join_state)
{
	const GjServing *serving = &join_state->serving;
	const TupleTableSlot *row = join_state->css.ss.ss_ScanTupleSlot;

	for (int i = 0; i < serving->argument_count && serving->has_matches; i++)
	{
		const GjServedArgument *argument = &serving->arguments[i];
		Datum mine = row->tts_values[argument->column];
		Datum theirs = argument->parameter->value;

		if (row->tts_isnull[argument->column] != argument->parameter->isnull ||
			!(argument->parameter->isnull || mine == theirs ||
			  datumIsEqual(mine, theirs, argument->by_value, argument->length)))
			return false;
	}
	return serving->has_matches;
}
