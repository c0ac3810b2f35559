/*
 * keys.c
 *		The equalities and inequalities that the engine applies.
 *
 * The engine compares one group and one key, each an int64. An equality of integers is the group
 * if it is the only equality. Otherwise all of them are hashed together, and checked again.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "spellings/recognize.h"
#include "support/privileges.h"

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* Whether values of two types compare as the signed integers that hold them. */
static bool
compare_as_integers(Oid left, Oid right)
{
	return (is_integer(left) && is_integer(right)) ||
		   (left == right && (left == DATEOID || left == TIMESTAMPOID || left == TIMESTAMPTZOID));
}

static int
integer_strategy(Oid opno, const OpExpr *clause)
{
	Oid left = exprType(linitial(clause->args));

	return compare_as_integers(left, exprType(lsecond(clause->args)))
			   ? gj_comparison_strategy(opno, left)
			   : InvalidStrategy;
}

static bool
add_key(const OpExpr *clause, Expr *const operands[GJ_SIDE_COUNT], GjMatchPlan *match)
{
	int strategy = integer_strategy(clause->opno, clause);

	Assert(match->options.key_relation == 0);
	if (strategy == BTLessStrategyNumber || strategy == BTGreaterStrategyNumber)
	{
		match->options.key_relation = GJ_KEYS_LESS;
		match->options.keys_inverted =
			(strategy == BTLessStrategyNumber) != (operands[GJ_OUTER] == linitial(clause->args));
	}
	else if (integer_strategy(get_negator(clause->opno), clause) == BTEqualStrategyNumber)
		match->options.key_relation = GJ_KEYS_DIFFERENT;
	else
		return false;
	memcpy(match->keys, operands, sizeof(match->keys));
	return true;
}

bool
gj_hash_operands(const OpExpr *clause, Expr *operands[GJ_SIDE_COUNT])
{
	Oid hashes[2];

	if (!op_hashjoinable(clause->opno, exprType(linitial(clause->args))) ||
		!op_strict(clause->opno) || !get_op_hash_functions(clause->opno, &hashes[0], &hashes[1]))
		return false;

	/* PostgreSQL's own hash join needs no privilege on these. */
	if (!gj_may_execute(hashes[0]) || !gj_may_execute(hashes[1]))
		return false;
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		operands[side] = (Expr *) makeFuncExpr(hashes[operands[side] != linitial(clause->args)],
											   INT4OID, list_make1(operands[side]), InvalidOid,
											   clause->inputcollid, COERCE_EXPLICIT_CALL);
	return true;
}

/* Returns false unless the clause is an equality. *exact says whether its values went unhashed. */
static bool
add_group(const OpExpr *clause, Expr *operands[GJ_SIDE_COUNT], GjMatchPlan *match, bool *exact)
{
	bool integers = integer_strategy(clause->opno, clause) == BTEqualStrategyNumber;

	if (!integers && !gj_hash_operands(clause, operands))
		return false;
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		match->groups[side] = lappend(match->groups[side], operands[side]);
	*exact = integers;
	return true;
}

List *
gj_recognize_keys(const GjJoinSides *sides, List *clauses, List *barred, GjMatchPlan *match)
{
	List *equalities = NIL;
	List *others = NIL;
	bool exact = false;
	ListCell *cell;

	foreach (cell, clauses)
	{
		OpExpr *clause = lfirst(cell);
		Expr *operands[GJ_SIDE_COUNT];
		bool compares_sides = IsA(clause, OpExpr) && list_length(clause->args) == 2 &&
							  !list_member_ptr(barred, clause) &&
							  gj_split_operands(sides, clause->args, operands);

		if (compares_sides && add_group(clause, operands, match, &exact))
			equalities = lappend(equalities, clause);
		else if (!compares_sides || match->options.key_relation != 0 ||
				 !add_key(clause, operands, match))
			others = lappend(others, clause);
	}
	return exact && list_length(equalities) == 1 ? others : list_concat(equalities, others);
}
