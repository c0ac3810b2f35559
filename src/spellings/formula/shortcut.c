/*
 * shortcut.c
 *		A formula behind a CASE that gives 0 for equal positions, as people write to protect acos.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "spellings/bound.h"
#include "spellings/formula/formula.h"
#include "spellings/nearest_subquery.h"
#include "spellings/unwrap.h"

/* Puts the outer operand of an equality in place of the inner one. */
static Node *
equate(Node *node, void *context)
{
	Expr **operands = context;

	if (node != NULL && equal(node, operands[GJ_INNER]))
		return (Node *) operands[GJ_OUTER];
	return expression_tree_mutator(node, equate, context);
}

/* Numbers that have the same float8 are closer than a formula's tolerance. */
static Expr *
uncast(Expr *number)
{
	GjCall cast = gj_call_of(number);

	return gj_step_of(cast.function) == GJ_STEP_KEEP || cast.function == F_FLOAT8_NUMERIC
			   ? linitial(cast.arguments)
			   : number;
}

/* Whether a condition holds only for two rows at one position. */
static bool
equates_positions(const GjJoinSides *sides, Expr *condition, const GjMatchPlan *match)
{
	Node *position = (Node *) match->positions[GJ_INNER];
	ListCell *cell;

	foreach (cell, gj_conjuncts((Node *) condition))
	{
		const OpExpr *test = lfirst(cell);
		Expr *operands[GJ_SIDE_COUNT];

		if (!IsA(test, OpExpr) || !gj_is_number(exprType(linitial(test->args))) ||
			gj_comparison_strategy(test->opno, exprType(linitial(test->args))) !=
				BTEqualStrategyNumber ||
			!gj_split_operands(sides, test->args, operands))
			return false;
		position = equate(position, operands);
		for (int side = 0; side < GJ_SIDE_COUNT; side++)
			operands[side] = uncast(operands[side]);
		position = equate(position, operands);
	}
	return equal(position, match->positions[GJ_OUTER]);
}

bool
gj_recognize_shortcut(const GjJoinSides *sides, const CaseExpr *choice, GjMatchPlan *match)
{
	const CaseWhen *branch = linitial(choice->args);

	return choice->arg == NULL && list_length(choice->args) == 1 &&
		   gj_recognize_formula(sides, choice->defresult, match) &&
		   gj_constant_number(branch->result) == match->options.distance_expr.offset &&
		   equates_positions(sides, branch->expr, match);
}
