/*
 * implied.c
 *		Thresholds that an equality, alternatives, circles or ranges imply.
 *
 *		D = r									D <= r
 *		(D < r) IS TRUE							D < r
 *		(D < r AND x) OR D < s					D <= greatest(r, s)
 *		circle(a, r) @> b						a <-> b <= r
 *		circle(a, r) && circle(b, s)			a <-> b <= r + s, and a little more
 *		b.x BETWEEN a.x - r AND a.x + r, twice	those same conditions, as one
 */
#include "postgres.h"

#include <math.h>

#include "access/stratnum.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/geo_decls.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "spellings/bound.h"
#include "spellings/formula/formula.h"
#include "spellings/implied.h"
#include "spellings/nearest_subquery.h"
#include "support/compat.h"

/* The fewest that make a box of ranges. Most joins have fewer, and are spared the search. */
#define BOX_CONDITIONS 4

/* A threshold, taken apart. Its bound is a float8 if the test is a function such as ST_DWithin. */
typedef struct Parts
{
	Expr *test; /* that function's call, or else the distance */
	Expr *bound;
	bool is_call;
	bool is_similarity; /* the bound is a lower one */
} Parts;

static Expr *imply(const GjJoinSides *sides, Expr *clause, GjCanFail can_fail);

static Expr *
call(Oid function, Oid type, List *arguments)
{
	return (Expr *) makeFuncExpr(function, type, arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

static Expr *
real_constant(double value)
{
	return (Expr *) makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(value),
							  false, true);
}

static OpExpr *
compare(Expr *left, int16 strategy, Expr *right)
{
	Oid type = exprType((Node *) left);
	Oid operator= get_opfamily_member(lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf,
									  type, exprType((Node *) right), strategy);
	OpExpr *comparison =
		(OpExpr *) make_opclause(operator, BOOLOID, false, left, right, InvalidOid, InvalidOid);

	set_opfuncid(comparison);
	return comparison;
}

static Expr *
put_together(Parts parts)
{
	FuncExpr *test;

	if (!parts.is_call)
		return (Expr *) compare(parts.test,
								parts.is_similarity ? BTGreaterEqualStrategyNumber
													: BTLessEqualStrategyNumber,
								parts.bound);
	test = (FuncExpr *) copyObject(parts.test);
	lthird(test->args) = parts.bound;
	return (Expr *) test;
}

/* Takes apart a comparison that keeps a distance at or within a bound. */
static bool
read_comparison(const GjJoinSides *sides, OpExpr *clause, Parts *parts)
{
	Oid type = exprType(linitial(clause->args));
	int strategy = list_length(clause->args) == 2 && gj_is_number(type)
					   ? gj_comparison_strategy(clause->opno, type)
					   : InvalidStrategy;

	for (int i = 0; i < 2 && strategy != InvalidStrategy; i++)
	{
		GjMatchPlan match = {0};

		*parts = (Parts){list_nth(clause->args, i), list_nth(clause->args, !i)};
		if (!gj_recognize_distance_expr(sides, parts->test, &match) || gj_has_one_axis(&match))
			continue;
		parts->is_similarity = match.options.distance_expr.factor < 0;
		return strategy == BTEqualStrategyNumber ||
			   ((strategy < BTEqualStrategyNumber) == (i == 0)) != parts->is_similarity;
	}
	return false;
}

/* ST_DWithin takes no pair under a NaN, which greatest() would prefer to any other radius. */
static Expr *
without_nan(Expr *radius)
{
	NullIfExpr *cleaned = compare(radius, BTEqualStrategyNumber, real_constant(NAN));

	NodeSetTag(cleaned, T_NullIfExpr);
	cleaned->opresulttype = FLOAT8OID;
	return (Expr *) cleaned;
}

static bool
take_apart(const GjJoinSides *sides, Expr *clause, Parts *parts)
{
	GjMatchPlan match = {0};
	FuncExpr *test = (FuncExpr *) clause;

	if (IsA(clause, OpExpr))
		return read_comparison(sides, (OpExpr *) clause, parts);
	if (!IsA(clause, FuncExpr) || !gj_is_within_function(gj_call_of(clause)) ||
		!gj_recognize_threshold(sides, clause, &match))
		return false;
	test = copyObject(test);
	*parts = (Parts){(Expr *) test, lthird(test->args), .is_call = true};
	lthird(test->args) = NULL;
	return true;
}

/* Finds the threshold that one alternative of an OR sets. Returns its place among those conditions.
 */
static int
find_parts(const GjJoinSides *sides, Expr *alternative, GjCanFail can_fail, Parts *parts)
{
	ListCell *cell;

	foreach (cell, gj_conjuncts((Node *) alternative))
	{
		Expr *implied;

		if (take_apart(sides, lfirst(cell), parts) ||
			((implied = imply(sides, lfirst(cell), can_fail)) != NULL &&
			 take_apart(sides, implied, parts)))
			return foreach_current_index(cell);
	}
	return -1;
}

/*
 * PostgreSQL evaluates an alternative only if those before it fail, and a condition in it only if
 * those before it pass. So a distance that can fail must come first in each alternative, or in one
 * whose bound is never NULL.
 */
static Expr *
imply_from_alternatives(const GjJoinSides *sides, List *alternatives, GjCanFail can_fail)
{
	MinMaxExpr *widest = makeNode(MinMaxExpr);
	bool is_always_first = true;
	bool is_always_measured = false;
	Parts whole = {0};
	ListCell *cell;

	foreach (cell, alternatives)
	{
		Parts own;
		int place = find_parts(sides, lfirst(cell), can_fail, &own);

		if (place < 0 || can_fail(sides->root, own.bound))
			return NULL;
		if (whole.test == NULL)
			whole = own;
		if (!equal(own.test, whole.test) ||
			exprType((Node *) own.bound) != exprType((Node *) whole.bound))
			return NULL;
		is_always_first &= place == 0;
		is_always_measured |= place == 0 && IsA(own.bound, Const);
		widest->args = lappend(widest->args, own.is_call ? without_nan(own.bound) : own.bound);
	}
	widest->minmaxtype = exprType((Node *) whole.bound);
	widest->op = whole.is_similarity ? IS_LEAST : IS_GREATEST;
	whole.bound = (Expr *) gj_fold_constants(sides->root, (Node *) widest);
	return is_always_first || is_always_measured || !can_fail(sides->root, put_together(whole))
			   ? put_together(whole)
			   : NULL;
}

static Expr *
centre_of(Expr *circle)
{
	GjCall maker = gj_call_of(circle);

	return maker.function == F_CIRCLE_POINT_FLOAT8
			   ? linitial(maker.arguments)
			   : call(F_POINT_CIRCLE, POINTOID, list_make1(circle));
}

static Expr *
radius_of(Expr *circle)
{
	GjCall maker = gj_call_of(circle);

	return maker.function == F_CIRCLE_POINT_FLOAT8 ? lsecond(maker.arguments)
												   : call(F_RADIUS, FLOAT8OID, list_make1(circle));
}

static Expr *
add_reals(Expr *one, Expr *other)
{
	return (Expr *) make_opclause(
		OpernameGetOprid(list_make2(makeString("pg_catalog"), makeString("+")), FLOAT8OID,
						 FLOAT8OID),
		FLOAT8OID, false, one, other, InvalidOid, InvalidOid);
}

static Expr *
points_within(Expr *one, Expr *other, Expr *radius)
{
	return put_together((Parts){call(F_POINT_DISTANCE, FLOAT8OID, list_make2(one, other)), radius});
}

/* These functions compare the same distance as <->. That for two circles allows EPSILON more. */
static Expr *
imply_from_circle(GjCall test)
{
	bool is_second = test.function == F_PT_CONTAINED_CIRCLE;
	Expr *circle;
	Expr *other;

	if (!is_second && test.function != F_CIRCLE_CONTAIN_PT && test.function != F_CIRCLE_OVERLAP)
		return NULL;
	circle = list_nth(test.arguments, is_second);
	other = list_nth(test.arguments, !is_second);
	if (test.function != F_CIRCLE_OVERLAP)
		return points_within(centre_of(circle), other, radius_of(circle));
	return points_within(
		centre_of(circle), centre_of(other),
		add_reals(add_reals(radius_of(circle), radius_of(other)), real_constant(EPSILON)));
}

/* A condition that follows from a clause, and that may be a threshold; or NULL. */
static Expr *
imply(const GjJoinSides *sides, Expr *clause, GjCanFail can_fail)
{
	Expr *implied;
	Parts parts;

	check_stack_depth();
	if (is_orclause(clause))
		return imply_from_alternatives(sides, ((BoolExpr *) clause)->args, can_fail);
	if (IsA(clause, BooleanTest) && ((BooleanTest *) clause)->booltesttype == IS_TRUE)
		return ((BooleanTest *) clause)->arg;
	if ((implied = imply_from_circle(gj_call_of(clause))) != NULL)
		return implied;
	return IsA(clause, OpExpr) && !gj_is_ordinary_comparison(sides, clause) &&
				   read_comparison(sides, (OpExpr *) clause, &parts)
			   ? put_together(parts)
			   : NULL;
}

bool
gj_imply_threshold(const GjJoinSides *sides, List *conditions, GjCanFail can_fail,
				   GjImplied *implied, GjMatchPlan *match)
{
	List *ranges;
	ListCell *cell;

	foreach (cell, conditions)
	{
		*implied = (GjImplied){imply(sides, lfirst(cell), can_fail), lfirst(cell)};
		if (implied->threshold != NULL && gj_recognize_threshold(sides, implied->threshold, match))
			return true;
	}
	if (list_length(conditions) < BOX_CONDITIONS ||
		(ranges = gj_recognize_ranges(sides, conditions, can_fail, match)) == NIL)
		return false;
	*implied = (GjImplied){make_andclause(ranges), linitial(ranges), ranges};
	return true;
}

List *
gj_insert_implied(List *conditions, const GjImplied *implied)
{
	List *result = NIL;
	ListCell *cell;

	foreach (cell, conditions)
	{
		if (lfirst(cell) == implied->source)
			result = lappend(result, implied->threshold);
		if (!list_member_ptr(implied->replaced, lfirst(cell)))
			result = lappend(result, lfirst(cell));
	}
	return result;
}
