/*
 * range.c
 *		Following a range through least(), greatest(), squares, sums and roots.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "nodes/shared/errors/range.h"
#include "spellings/formula/normal_form.h"

typedef struct Range
{
	double low;
	double high;
} Range;

static const Range anything = {-INFINITY, INFINITY};
static const Range never_negative = {0, INFINITY};

static Range range_of(Expr *number);

/* The result is one of the arguments. Only a constant caps it, since any other may be NULL. */
static Range
range_of_choice(const MinMaxExpr *choice)
{
	Range range = {INFINITY, -INFINITY};
	ListCell *cell;

	foreach (cell, choice->args)
	{
		Range own = range_of(lfirst(cell));

		range = (Range){Min(range.low, own.low), Max(range.high, own.high)};
	}
	foreach (cell, choice->args)
		if (choice->op == IS_LEAST)
			range.high = fmin(range.high, gj_constant_number(lfirst(cell)));
		else
			range.low = fmax(range.low, gj_constant_number(lfirst(cell)));
	return range;
}

static Range
range_of(Expr *number)
{
	GjCall call = gj_call_of(number);
	double constant = gj_constant_number(number);

	check_stack_depth();
	if (!isnan(constant))
		return (Range){constant, constant};
	if (IsA(number, MinMaxExpr))
		return range_of_choice((MinMaxExpr *) number);
	switch (call.function)
	{
		case F_FLOAT8PL:
		case F_NUMERIC_ADD:
			return range_of(linitial(call.arguments)).low >= 0 &&
						   range_of(lsecond(call.arguments)).low >= 0
					   ? never_negative
					   : anything;
		case F_FLOAT8MUL:
		case F_NUMERIC_MUL:
			return equal(linitial(call.arguments), lsecond(call.arguments)) ? never_negative
																			: anything;
		case F_DPOW:
		case F_POW_FLOAT8_FLOAT8:
		case F_POWER_FLOAT8_FLOAT8:
		case F_NUMERIC_POWER:
		case F_POW_NUMERIC_NUMERIC:
		case F_POWER_NUMERIC_NUMERIC:
			return gj_constant_number(lsecond(call.arguments)) == 2 ? never_negative : anything;
		case F_DSQRT:
		case F_SQRT_FLOAT8:
			return (Range){0, sqrt(fmax(range_of(linitial(call.arguments)).high, 0))};
		default:
			return anything;
	}
}

bool
gj_stays_within(Expr *number, double low, double high)
{
	Range range = range_of(number);

	return range.low >= low && range.high <= high;
}
