/*
 * bound.c
 *		The value with which a threshold compares its distance.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "spellings/bound.h"
#include "spellings/pair_bound.h"

bool
gj_is_number(Oid type)
{
	return type == FLOAT8OID || type == FLOAT4OID || type == NUMERICOID || type == INT8OID ||
		   type == INT4OID || type == INT2OID;
}

bool
gj_recognize_bound(const GjJoinSides *sides, Expr *bound, GjMatchPlan *match)
{
	int side = gj_side_of(sides, bound);

	if (side < 0 && contain_var_clause((Node *) bound))
		return gj_recognize_pair_bound(sides, bound, match);
	match->bound = bound;
	match->options.bound_kind = side == GJ_INNER   ? GJ_BOUND_INNER
								: side == GJ_OUTER ? GJ_BOUND_OUTER
												   : GJ_BOUND_FIXED;
	return gj_is_number(exprType((Node *) bound)) &&
		   (side >= 0 || gj_can_be_evaluated_early(bound));
}
