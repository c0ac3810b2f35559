/*
 * operand.h
 *		An expression of the scan tuple, which costs no call if it is just a column.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_OPERAND_H
#define GPUJOIN_NODES_SHARED_EXEC_OPERAND_H

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "tables/source.h"

typedef struct GjOperand
{
	ExprState *state; /* NULL if there is no such operand */
	int column;       /* the scan tuple's column, if the operand is just that; else -1 */
	GjColumn type;    /* only its length is set */
} GjOperand;

static inline GjOperand
gj_make_operand(Expr *expression, PlanState *node)
{
	if (expression == NULL)
		return (GjOperand){0};
	return (GjOperand){ExecInitExpr(expression, node),
					   IsA(expression, Var) ? ((Var *) expression)->varattno - 1 : -1,
					   {.length = get_typlen(exprType((Node *) expression))}};
}

/* Evaluates an operand on the deformed scan tuple. The value may be in per-tuple memory. */
static inline NullableDatum
gj_evaluate(const GjOperand *operand, ExprContext *context)
{
	const TupleTableSlot *slot = context->ecxt_scantuple;
	NullableDatum result;

	if (operand->column >= 0)
		return (NullableDatum){slot->tts_values[operand->column],
							   slot->tts_isnull[operand->column]};
	result.value = ExecEvalExprSwitchContext(operand->state, context, &result.isnull);
	return result;
}

#endif
