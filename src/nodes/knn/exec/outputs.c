/*
 * outputs.c
 *		Finding out what the subquery's columns need.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"

#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/exec/outputs.h"

static void
note_used_sides(GjOutputs *outputs, const GjJoinState *join_state, void *expression)
{
	int outer_end = join_state->sides[GJ_OUTER].store.columns->natts;
	int inner_end = outer_end + join_state->sides[GJ_INNER].store.columns->natts;
	ListCell *cell;

	foreach (cell, pull_var_clause(expression, 0))
	{
		AttrNumber column = lfirst_node(Var, cell)->varattno;

		if (column <= inner_end)
			outputs->uses[column <= outer_end ? GJ_OUTER : GJ_INNER] = true;
	}
}

void
gj_outputs_init(GjOutputs *outputs, GjJoinState *join_state)
{
	PlanState *node = &join_state->css.ss.ps;
	TupleTableSlot *scan_tuple = join_state->css.ss.ss_ScanTupleSlot;
	List *expressions = gj_knn_expression(node, GJ_KNN_OUTPUTS);
	int count = list_length(expressions);
	int first = scan_tuple->tts_tupleDescriptor->natts - count;

	Assert(first >= join_state->sides[GJ_OUTER].store.columns->natts);
	*outputs = (GjOutputs){.count = count,
						   .operands = palloc(count * sizeof(GjOperand)),
						   .values = scan_tuple->tts_values + first,
						   .nulls = scan_tuple->tts_isnull + first,
						   .distance = -1};
	for (int i = 0; i < count; i++)
	{
		Expr *expression = list_nth(expressions, i);

		outputs->operands[i] = gj_make_operand(expression, node);
		if (outputs->distance < 0 && gj_is_exact_call(&join_state->plan, expression))
			outputs->distance = i;
		else
			note_used_sides(outputs, join_state, expression);
	}
	note_used_sides(outputs, join_state,
					list_make3(node->plan->targetlist, node->plan->qual,
							   gj_knn_expression(node, GJ_KNN_JOIN_FILTER)));
}
