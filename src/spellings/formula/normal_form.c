/*
 * normal_form.c
 *		Multiplying an expression out, and adding up how much its operations round.
 *
 * Each function that returns a sum returns NIL if there is none, and takes NIL for an argument.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "spellings/bound.h"
#include "spellings/formula/normal_form.h"

/* No distance has more in one product. */
#define MOST_PRODUCT_TERMS 16
#define MOST_FACTORS 6

/* With coefficients between this and its inverse, underflow moves no distance by 1e-100. */
#define LARGEST_COEFFICIENT 1e40

#define DEGREE (GJ_PI / 180)

/* Rough times of one operation. */
#define ARITHMETIC_SECONDS 6e-9
#define FUNCTION_SECONDS 25e-9
#define NUMERIC_SLOWDOWN 15

typedef struct Reader
{
	const GjJoinSides *sides;
	GjNormalForm *form;
	bool in_angle;
} Reader;

/* A function that becomes a factor, with the units of its arguments and its result. */
static const struct
{
	const char *name;
	GjFactorKind kind;
	double argument_unit;
	double result_unit;
} functions[] = {
	{"sin", GJ_FACTOR_SINE, 1, 1},         {"sind", GJ_FACTOR_SINE, DEGREE, 1},
	{"cos", GJ_FACTOR_COSINE, 1, 1},       {"cosd", GJ_FACTOR_COSINE, DEGREE, 1},
	{"asin", GJ_FACTOR_ARCSINE, 1, 1},     {"asind", GJ_FACTOR_ARCSINE, 1, 1 / DEGREE},
	{"acos", GJ_FACTOR_ARCCOSINE, 1, 1},   {"acosd", GJ_FACTOR_ARCCOSINE, 1, 1 / DEGREE},
	{"atan2", GJ_FACTOR_ARCTANGENT, 1, 1}, {"atan2d", GJ_FACTOR_ARCTANGENT, 1, 1 / DEGREE},
	{"sqrt", GJ_FACTOR_ROOT, 1, 1},        {"|/", GJ_FACTOR_ROOT, 1, 1},
};

static List *read_sum(Reader *reader, Expr *expression);

double
gj_constant_number(Expr *expression)
{
	const Const *constant = (const Const *) expression;

	return IsA(expression, Const) && !constant->constisnull && gj_is_number(constant->consttype)
			   ? gj_number_value(constant->consttype, constant->constvalue)
			   : NAN;
}

static List *
one_term(double coefficient, List *factors)
{
	GjProduct *term = palloc(sizeof(GjProduct));

	*term = (GjProduct){coefficient, factors};
	return list_make1(term);
}

static List *
one_factor(double coefficient, GjFactor factor)
{
	return one_term(coefficient,
					list_make1(memcpy(palloc(sizeof(factor)), &factor, sizeof(factor))));
}

static List *
add(List *left, List *right)
{
	return left != NIL && right != NIL ? list_concat_copy(left, right) : NIL;
}

static List *
add_noise(List *sum, double size)
{
	return add(sum, one_factor(size, (GjFactor){GJ_FACTOR_NOISE}));
}

static bool
is_noise(const GjProduct *term)
{
	return list_length(term->factors) == 1 &&
		   ((const GjFactor *) linitial(term->factors))->kind == GJ_FACTOR_NOISE;
}

static List *
multiply(List *left, List *right)
{
	List *product = NIL;
	ListCell *first;
	ListCell *second;

	if (Min(list_length(left), list_length(right)) > 1 &&
		(int64) list_length(left) * list_length(right) > MOST_PRODUCT_TERMS)
		return NIL;
	foreach (first, left)
		foreach (second, right)
		{
			const GjProduct *a = lfirst(first);
			const GjProduct *b = lfirst(second);
			List *factors = list_concat_copy(a->factors, b->factors);
			double size = fabs(a->coefficient * b->coefficient);

			product = list_concat(product, one_term(a->coefficient * b->coefficient, factors));
			if (list_length(factors) > MOST_FACTORS || !(size <= LARGEST_COEFFICIENT) ||
				(size < 1 / LARGEST_COEFFICIENT && factors != NIL && !is_noise(llast(product))))
				return NIL;
		}
	return product;
}

static List *
scale(List *sum, double factor)
{
	return multiply(sum, one_term(factor, NIL));
}

const GjFactor *
gj_sole_factor(List *sum, double *coefficient)
{
	const GjProduct *term = list_length(sum) == 1 ? linitial(sum) : NULL;

	if (term == NULL || list_length(term->factors) != 1)
		return NULL;
	*coefficient = term->coefficient;
	return linitial(term->factors);
}

static List *
absolute(List *sum)
{
	double coefficient;
	const GjFactor *factor = gj_sole_factor(sum, &coefficient);
	GjFactor gap;

	if (factor == NULL || (factor->kind != GJ_FACTOR_DIFFERENCE && factor->kind != GJ_FACTOR_GAP))
		return NIL;
	gap = *factor;
	gap.kind = GJ_FACTOR_GAP;
	return one_factor(fabs(coefficient), gap);
}

static List *
read_function(Reader *reader, GjFactorKind kind, List *arguments, double argument_unit)
{
	Reader inside = {reader->sides, reader->form,
					 kind == GJ_FACTOR_SINE || kind == GJ_FACTOR_COSINE};
	double rounding = reader->form->rounding;
	GjFactor factor = {kind};
	ListCell *cell;

	if (reader->in_angle)
		return NIL;
	foreach (cell, arguments)
	{
		factor.sums = lappend(factor.sums, scale(read_sum(&inside, lfirst(cell)), argument_unit));
		if (llast(factor.sums) == NIL)
			return NIL;
	}
	if (inside.in_angle)
	{
		factor.rounding = reader->form->rounding - rounding + 0x1p-52;
		reader->form->rounding = rounding;
	}
	reader->form->seconds += FUNCTION_SECONDS;
	return one_factor(1, factor);
}

static List *
read_difference(Reader *reader, List *arguments)
{
	GjFactor difference = {GJ_FACTOR_DIFFERENCE};
	List *left;

	if (!reader->in_angle && gj_split_operands(reader->sides, arguments, difference.operands))
		return one_factor(difference.operands[GJ_INNER] == linitial(arguments) ? 1 : -1,
						  difference);
	left = read_sum(reader, linitial(arguments));
	return left != NIL ? add(left, scale(read_sum(reader, lsecond(arguments)), -1)) : NIL;
}

/* The square of a numeric may keep only 16 decimal places. */
static List *
read_power(Reader *reader, List *arguments, Oid type)
{
	double exponent = gj_constant_number(lsecond(arguments));
	List *base;

	if (exponent == 0.5)
		return read_function(reader, GJ_FACTOR_ROOT, list_make1(linitial(arguments)), 1);
	if (exponent != 2)
		return NIL;
	base = read_sum(reader, linitial(arguments));
	reader->form->seconds += FUNCTION_SECONDS;
	return type == NUMERICOID ? add_noise(multiply(base, base), 1e-16) : multiply(base, base);
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_among(const char *name, const char *names)
{
	return strstr(names, psprintf(" %s ", name)) != NULL;
}

/* Reads one of PostgreSQL's own operators or functions on numbers, whose result has this type. */
static List *
read_operation(Reader *reader, const char *name, List *arguments, Oid type)
{
	Expr *first = linitial(arguments);
	List *left;

	for (size_t i = 0; i < lengthof(functions); i++)
		if (strcmp(name, functions[i].name) == 0)
			return scale(
				read_function(reader, functions[i].kind, arguments, functions[i].argument_unit),
				functions[i].result_unit);
	if (list_length(arguments) == 1)
	{
		if (is_among(name, " + float8 float4 numeric ") ||
			(is_among(name, " int4 int8 ") && is_integer(exprType((Node *) first))))
			return read_sum(reader, first);
		if (is_among(name, " - radians degrees "))
			return scale(read_sum(reader, first), *name == '-'   ? -1
												  : *name == 'r' ? DEGREE
																 : 1 / DEGREE);
		return is_among(name, " abs @ ") ? absolute(read_sum(reader, first)) : NIL;
	}
	if (is_among(name, " ^ pow power "))
		return read_power(reader, arguments, type);
	if (strcmp(name, "-") == 0)
		return read_difference(reader, arguments);
	if (!is_among(name, " + * / ") || (left = read_sum(reader, first)) == NIL)
		return NIL;
	if (*name == '/')
		return is_integer(type) ? NIL : scale(left, 1 / gj_constant_number(lsecond(arguments)));
	return (*name == '+' ? add : multiply)(left, read_sum(reader, lsecond(arguments)));
}

/*
 * The relative error of one operation, and of our own on the coefficients. Integers are exact or
 * raise an error. A numeric keeps 15 digits or more, but only 6 of a float4.
 */
static double
rounding_of(Oid type, Oid argument_type)
{
	if (type == NUMERICOID)
		return argument_type == FLOAT4OID ? 1e-5 : 1e-14;
	return type == FLOAT4OID ? 0x1p-24 * 1.01 : 0x1p-52;
}

static List *
read_call(Reader *reader, Expr *expression)
{
	GjCall call = gj_call_of(expression);
	Oid type = exprType((Node *) expression);
	const char *name;
	List *sum;
	ListCell *cell;

	if (call.arguments == NIL || !gj_is_number(type))
		return NIL;
	if (call.function >= FirstNormalObjectId)
		return reader->in_angle ? NIL : one_factor(1, (GjFactor){GJ_FACTOR_CALL, .call = call});
	foreach (cell, call.arguments)
		if (!gj_is_number(exprType(lfirst(cell))))
			return NIL;
	if (IsA(expression, OpExpr) && ((OpExpr *) expression)->opno >= FirstNormalObjectId)
		return NIL;
	name = IsA(expression, OpExpr) ? get_opname(((OpExpr *) expression)->opno)
								   : get_func_name(call.function);
	sum = read_operation(reader, name, call.arguments, type);
	reader->form->rounding += rounding_of(type, exprType(linitial(call.arguments)));
	reader->form->seconds += ARITHMETIC_SECONDS * (type == NUMERICOID ? NUMERIC_SLOWDOWN : 1);

	/* A float4 near underflow has few digits. */
	return type == FLOAT4OID && is_among(name, " * / float4 ") ? add_noise(sum, 1e-44) : sum;
}

static bool
is_linear(List *sum)
{
	ListCell *cell;

	foreach (cell, sum)
		if (list_length(((GjProduct *) lfirst(cell))->factors) > 1 || is_noise(lfirst(cell)))
			return false;
	return sum != NIL;
}

/* One side's part of an angle, as a multiple of the simplest value that keeps its precision. */
static List *
read_value(Reader *reader, Expr *expression, GjSide side)
{
	GjNormalForm before = *reader->form;
	List *sum = read_call(reader, expression);
	GjFactor value = {GJ_FACTOR_VALUE};

	if (is_linear(sum) && reader->form->rounding - before.rounding < 1e-12)
		return sum;
	*reader->form = before;
	value.operands[side] = expression;
	return one_factor(1, value);
}

static List *
read_sum(Reader *reader, Expr *expression)
{
	const MinMaxExpr *choice = (const MinMaxExpr *) expression;
	double constant = gj_constant_number(expression);
	int side;

	check_stack_depth();
	if (!gj_is_number(exprType((Node *) expression)))
		return NIL;
	if (IsA(expression, Const))
		return fabs(constant) <= LARGEST_COEFFICIENT ? one_term(constant, NIL) : NIL;
	if (reader->in_angle && (side = gj_side_of(reader->sides, expression)) >= 0)
		return read_value(reader, expression, side);
	if (!IsA(expression, MinMaxExpr))
		return read_call(reader, expression);
	reader->form->skips_nulls = true;
	return read_function(reader, choice->op == IS_LEAST ? GJ_FACTOR_LEAST : GJ_FACTOR_GREATEST,
						 choice->args, 1);
}

bool
gj_normalize(const GjJoinSides *sides, Expr *expression, GjNormalForm *form)
{
	Reader reader = {sides, form};

	*form = (GjNormalForm){0};
	form->sum = read_sum(&reader, expression);

	/* A square doubles the errors before it. The last term is for the bound's own conversion. */
	form->rounding = 2 * form->rounding + 0x1p-51;
	return form->sum != NIL;
}

GjSplitSum
gj_split_sum(const GjNormalForm *form, List *sum)
{
	GjSplitSum split = {0};
	ListCell *cell;

	foreach (cell, sum)
	{
		GjProduct *term = lfirst(cell);

		if (is_noise(term))
			split.noise += 2 * fabs(term->coefficient);
		else if (term->factors != NIL)
			split.terms = lappend(split.terms, term);
		else
		{
			split.constant += term->coefficient;
			split.noise += form->rounding * fabs(term->coefficient);
		}
	}
	return split;
}
