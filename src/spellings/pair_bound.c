/*
 * pair_bound.c
 *		Turning a bound into terms, and the steps that columns/pair_bound.c follows.
 *
 * The bound need not grow with its terms: interval arithmetic holds for any. A part that reads one
 * side is a term, whatever is in it. A parameter counts as a term of the outer side.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "columns/pair_bound.h"
#include "spellings/bound.h"
#include "spellings/formula/formula.h"
#include "spellings/formula/normal_form.h"
#include "spellings/pair_bound.h"
#include "spellings/sql_function.h"

/* The most operations between a comparison and its distance. */
#define DEEPEST_GAP 6

typedef struct Translation
{
	const GjJoinSides *sides;
	GjPairBound bound;
	List *terms[GJ_SIDE_COUNT];
} Translation;

/* How the query uses a part of the bound. Each implies those before it. */
typedef enum Use
{
	REQUIRED, /* a NULL makes the bound NULL */
	OPTIONAL, /* a NULL may be skipped */
	LAZY      /* it may not be evaluated at all, so it must be unable to fail */
} Use;

/* One of PostgreSQL's own operators or functions on numbers. */
typedef struct Arithmetic
{
	const char *name;
	int arguments;
	GjBoundOperation operation;
	double exponent; /* unless it is the second argument */
} Arithmetic;

static const Arithmetic arithmetics[] = {
	{"+", 2, GJ_RANGE_ADD},       {"-", 2, GJ_RANGE_SUBTRACT},    {"*", 2, GJ_RANGE_MULTIPLY},
	{"/", 2, GJ_RANGE_DIVIDE},    {"-", 1, GJ_RANGE_NEGATE},      {"@", 1, GJ_RANGE_ABS},
	{"abs", 1, GJ_RANGE_ABS},     {"^", 2, GJ_RANGE_POWER},       {"pow", 2, GJ_RANGE_POWER},
	{"power", 2, GJ_RANGE_POWER}, {"|/", 1, GJ_RANGE_POWER, 0.5}, {"sqrt", 1, GJ_RANGE_POWER, 0.5},
	{"float4", 1, GJ_RANGE_KEEP}, {"float8", 1, GJ_RANGE_KEEP},   {"numeric", 1, GJ_RANGE_KEEP},
	{"int2", 1, GJ_RANGE_KEEP},   {"int4", 1, GJ_RANGE_KEEP},     {"int8", 1, GJ_RANGE_KEEP},
};

static bool translate(Translation *translation, Expr *number, Use use);

static const Arithmetic *
find_arithmetic(Expr *expression)
{
	GjCall call = gj_call_of(expression);
	const char *name;

	if (!OidIsValid(call.function) || call.function >= FirstGenbkiObjectId ||
		call.arguments == NIL || IsA(expression, RelabelType) ||
		!gj_is_number(exprType(linitial(call.arguments))) ||
		!gj_is_number(exprType(llast(call.arguments))))
		return NULL;
	name = IsA(expression, OpExpr) ? get_opname(((OpExpr *) expression)->opno)
								   : get_func_name(call.function);
	for (const Arithmetic *row = arithmetics; row < arithmetics + lengthof(arithmetics); row++)
		if (row->arguments == list_length(call.arguments) && strcmp(row->name, name) == 0)
			return row;
	return NULL;
}

static bool
add_step(Translation *translation, GjBoundStep step)
{
	if (translation->bound.step_count == GJ_MOST_BOUND_STEPS)
		return false;
	translation->bound.steps[translation->bound.step_count++] = step;
	return true;
}

static bool
add_operation(Translation *translation, GjBoundOperation operation, Oid type)
{
	return add_step(translation, (GjBoundStep){.operation = operation, .type = type});
}

/* Whether a value is only read, or is cast to float8 from a type that always fits. */
static bool
is_plain_value(Expr *value)
{
	const Arithmetic *cast = find_arithmetic(value);

	if (cast != NULL && strcmp(cast->name, "float8") == 0 &&
		exprType(linitial(gj_call_of(value).arguments)) != NUMERICOID)
		value = linitial(gj_call_of(value).arguments);
	return IsA(value, Var) || IsA(value, Const) || IsA(value, Param) || IsA(value, PlaceHolderVar);
}

static bool
add_term(Translation *translation, Expr *term, int side, Use use)
{
	List **terms = &translation->terms[side];
	int index = 0;

	*terms = list_append_unique(*terms, term);
	if (list_length(*terms) > GJ_MOST_TERMS || (use == LAZY && !is_plain_value(term)))
		return false;
	while (!equal(list_nth(*terms, index), term))
		index++;
	translation->bound.is_required[side][index] |= use == REQUIRED;
	return add_step(translation, (GjBoundStep){GJ_PUSH_TERM, (int16) side, (int16) index});
}

/* Translates a list of numbers, of which the operation picks one. */
static bool
translate_choice(Translation *translation, List *numbers, GjBoundOperation operation, Use first,
				 Use later)
{
	ListCell *cell;

	foreach (cell, numbers)
		if (foreach_current_index(cell) == 0
				? !translate(translation, lfirst(cell), first)
				: !translate(translation, lfirst(cell), later) ||
					  !add_operation(translation, operation, FLOAT8OID))
			return false;
	return true;
}

/* Whether a condition only compares plain values, or tests one for NULL. */
static bool
is_plain_test(Expr *test)
{
	const OpExpr *comparison = (const OpExpr *) test;
	Oid type;

	if (IsA(test, NullTest))
		return is_plain_value(((NullTest *) test)->arg);
	if (!IsA(test, OpExpr) || list_length(comparison->args) != 2)
		return is_plain_value(test);
	type = exprType(linitial(comparison->args));
	return is_plain_value(linitial(comparison->args)) &&
		   is_plain_value(lsecond(comparison->args)) &&
		   (get_func_leakproof(gj_call_of(test).function) ||
			(gj_is_number(type) &&
			 gj_comparison_strategy(comparison->opno, type) != InvalidStrategy));
}

/* Any branch may be the one. The conditions are not followed, but must be unable to fail. */
static bool
translate_case(Translation *translation, const CaseExpr *choice)
{
	List *results = list_make1(choice->defresult);
	ListCell *cell;

	foreach (cell, choice->args)
	{
		const CaseWhen *branch = lfirst(cell);

		if (choice->arg != NULL || !is_plain_test(branch->expr))
			return false;
		results = lappend(results, branch->result);
	}
	return translate_choice(translation, results, GJ_RANGE_EITHER, LAZY, LAZY);
}

static bool
translate_call(Translation *translation, Expr *number, Use use)
{
	const Arithmetic *arithmetic = find_arithmetic(number);
	List *arguments = gj_call_of(number).arguments;
	GjBoundStep step = {.type = exprType((Node *) number)};

	if (arithmetic == NULL || !translate(translation, linitial(arguments), use))
		return false;
	step.operation = arithmetic->operation;
	if (step.operation == GJ_RANGE_POWER)
	{
		step.constant = arithmetic->arguments == 1 ? arithmetic->exponent
												   : gj_constant_number(lsecond(arguments));
		if (!(step.constant > 0 && isfinite(step.constant)))
			return false;
	}
	else if (step.operation == GJ_RANGE_MULTIPLY && equal(linitial(arguments), lsecond(arguments)))
		step = (GjBoundStep){.operation = GJ_RANGE_POWER, .type = step.type, .constant = 2};
	else if (arithmetic->arguments == 2 && !translate(translation, lsecond(arguments), use))
		return false;
	return add_step(translation, step);
}

static bool
translate(Translation *translation, Expr *number, Use use)
{
	double constant;
	int side;

	check_stack_depth();
	if (!gj_is_number(exprType((Node *) number)) || !gj_can_be_evaluated_early(number))
		return false;
	if (isfinite(constant = gj_constant_number(number)))
		return add_step(translation, (GjBoundStep){GJ_PUSH_CONSTANT, .constant = constant});
	side = contain_var_clause((Node *) number) ? gj_side_of(translation->sides, number) : GJ_OUTER;
	if (side >= 0)
		return add_term(translation, number, side, use);
	if (IsA(number, MinMaxExpr))
		return translate_choice(translation, ((MinMaxExpr *) number)->args,
								((MinMaxExpr *) number)->op == IS_GREATEST ? GJ_RANGE_GREATEST
																		   : GJ_RANGE_LEAST,
								Max(use, OPTIONAL), Max(use, OPTIONAL));
	if (IsA(number, CoalesceExpr))
		return translate_choice(translation, ((CoalesceExpr *) number)->args, GJ_RANGE_COALESCE,
								Max(use, OPTIONAL), LAZY);
	return IsA(number, CaseExpr) ? translate_case(translation, (CaseExpr *) number)
								 : translate_call(translation, number, use);
}

static void
set_bound(const Translation *translation, Expr *bound, GjMatchPlan *match)
{
	match->options.bound_kind = GJ_BOUND_PAIR;
	match->bound = bound;
	match->bound_steps = gj_pack_bytes(&translation->bound, sizeof(translation->bound));
	memcpy(match->bound_terms, translation->terms, sizeof(match->bound_terms));
}

bool
gj_recognize_pair_bound(const GjJoinSides *sides, Expr *bound, GjMatchPlan *match)
{
	Translation translation = {sides};

	if (!translate(&translation, bound, REQUIRED))
		return false;
	set_bound(&translation, bound, match);
	return true;
}

/* An operation on the way from a comparison to its distance. */
typedef struct Layer
{
	GjBoundOperation operation;
	Expr *other; /* the operand without the distance, if there are two */
	bool other_is_first;
} Layer;

typedef struct Gap
{
	const GjJoinSides *sides;
	GjRecognizer recognize_distance;
	Expr *limit;
	bool stays_below;
	Layer layers[DEEPEST_GAP];
} Gap;

/*
 * Takes a layer to the other side of the comparison. The layer's rounding moves the limit by a
 * share of the limit, and the step that computed the limit has been widened by more than that.
 */
static bool
undo_layer(Translation *translation, const Layer *layer, bool *stays_below)
{
	GjBoundOperation operation = layer->operation;

	if (operation == GJ_RANGE_KEEP)
		return add_operation(translation, GJ_RANGE_KEEP, FLOAT8OID);
	if (operation == GJ_RANGE_NEGATE || (operation == GJ_RANGE_SUBTRACT && layer->other_is_first))
	{
		*stays_below = !*stays_below;
		if (!add_operation(translation, GJ_RANGE_NEGATE, FLOAT8OID))
			return false;
	}
	if (operation == GJ_RANGE_NEGATE)
		return true;
	if (!translate(translation, layer->other, REQUIRED))
		return false;
	if (operation == GJ_RANGE_ADD || operation == GJ_RANGE_SUBTRACT)
		return add_operation(
			translation, operation == GJ_RANGE_ADD ? GJ_RANGE_SUBTRACT : GJ_RANGE_ADD, FLOAT8OID);
	return !(operation == GJ_RANGE_DIVIDE && layer->other_is_first) &&
		   !(gj_constant_number(layer->other) <= 0) &&
		   add_operation(translation, GJ_RANGE_POSITIVE, FLOAT8OID) &&
		   add_operation(translation,
						 operation == GJ_RANGE_DIVIDE ? GJ_RANGE_MULTIPLY : GJ_RANGE_DIVIDE,
						 FLOAT8OID);
}

/* A gap of constants alone is left to unwrap.c, which knows when such a one limits nothing. */
static bool
has_variable(const Translation *translation)
{
	ListCell *cell;

	foreach (cell, translation->terms[GJ_OUTER])
		if (!IsA(lfirst(cell), Const))
			return true;
	return translation->terms[GJ_INNER] != NIL;
}

/* Solves the comparison for the distance that match has, which lies under so many layers. */
static bool
solve(const Gap *gap, int depth, Expr *clause, GjMatchPlan *match)
{
	Translation translation = {gap->sides};
	bool stays_below = gap->stays_below;

	if (!translate(&translation, gap->limit, REQUIRED))
		return false;
	for (const Layer *layer = gap->layers; layer < gap->layers + depth; layer++)
	{
		/* One axis of a larger formula would rule out hardly any pair. */
		if (gj_has_one_axis(match) && layer->other != NULL &&
			gj_reads_both_sides(gap->sides, (Node *) layer->other))
			return false;
		if (!undo_layer(&translation, layer, &stays_below))
			return false;
	}
	if (stays_below != (match->options.distance_expr.factor > 0) || !has_variable(&translation))
		return false;
	set_bound(&translation, clause, match);
	return true;
}

static bool
find_gap(Gap *gap, Expr *number, int depth, Expr *clause, GjMatchPlan *match)
{
	List *arguments = gj_call_of(number).arguments;
	Oid type = exprType((Node *) number);
	bool is_fraction = type == FLOAT8OID || type == FLOAT4OID || type == NUMERICOID;
	const Arithmetic *arithmetic = NULL;
	ListCell *cell;

	foreach (cell, depth < DEEPEST_GAP ? arguments : NIL)
	{
		int index = foreach_current_index(cell);
		GjMatchPlan found = *match;

		if (!OidIsValid(gj_call_of(lfirst(cell)).function))
			continue;
		if (arithmetic == NULL && (arithmetic = find_arithmetic(number)) == NULL)
			return false;
		if (arithmetic->operation == GJ_RANGE_ABS || arithmetic->operation == GJ_RANGE_POWER ||
			(!is_fraction &&
			 (arithmetic->operation == GJ_RANGE_KEEP || arithmetic->operation == GJ_RANGE_DIVIDE)))
			return false;
		gap->layers[depth] =
			(Layer){arithmetic->operation,
					arithmetic->arguments == 2 ? list_nth(arguments, !index) : NULL, index == 1};
		if (gap->recognize_distance(gap->sides, lfirst(cell), &found) &&
			solve(gap, depth + 1, clause, &found))
		{
			*match = found;
			return true;
		}
		if (find_gap(gap, lfirst(cell), depth + 1, clause, match))
			return true;
	}
	return false;
}

bool
gj_recognize_gap(const GjJoinSides *sides, OpExpr *clause, int index, bool stays_below,
				 GjRecognizer recognize_distance, GjMatchPlan *match)
{
	Gap gap = {sides, recognize_distance, list_nth(clause->args, !index), stays_below};

	return find_gap(&gap, list_nth(clause->args, index), 0, (Expr *) clause, match);
}
