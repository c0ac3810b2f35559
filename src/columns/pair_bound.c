/*
 * pair_bound.c
 *		Interval arithmetic that covers PostgreSQL's, in each of its types of number.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"

#include "columns/pair_bound.h"

/*
 * The coarsest rounding of a fraction is the cast from float4 to numeric, which keeps 6 digits, and
 * so is off by at most 5e-6 of its result. Every step is widened by more than that, which covers
 * our own rounding too. A numeric power may keep only 16 decimals, a float4 underflows below
 * FLT_MIN, and an integer result is off by less than 1. No rounding takes a number across zero.
 */
#define RELATIVE_ROUNDING 1e-5
#define NUMERIC_POWER_ROUNDING 1e-15

static const GjValueRange unknown = {-INFINITY, INFINITY, true, true};

static double
largest_of(Oid type)
{
	return type == INT2OID     ? PG_INT16_MAX
		   : type == INT4OID   ? PG_INT32_MAX
		   : type == INT8OID   ? (double) PG_INT64_MAX
		   : type == FLOAT4OID ? FLT_MAX
							   : DBL_MAX;
}

static GjValueRange
widen(GjValueRange range, const GjBoundStep *step)
{
	GjBoundOperation operation = step->operation;
	bool is_integer = step->type == INT2OID || step->type == INT4OID || step->type == INT8OID;
	double absolute = FLT_MIN;
	double low;

	if (is_integer && (operation == GJ_RANGE_KEEP || operation == GJ_RANGE_DIVIDE))
		absolute = 1;
	else if (step->type == NUMERICOID && operation == GJ_RANGE_POWER)
		absolute = NUMERIC_POWER_ROUNDING;
	low = range.low - fabs(range.low) * RELATIVE_ROUNDING - absolute;
	range.low = range.low >= 0 && low < 0 ? 0 : low;
	range.high += fabs(range.high) * RELATIVE_ROUNDING + absolute;
	return range;
}

static GjValueRange
between(double low, double high)
{
	return (GjValueRange){low, high, true};
}

static GjValueRange
size_of(GjValueRange a)
{
	return between(Max(Max(a.low, -a.high), 0), Max(-a.low, a.high));
}

static GjValueRange
power_of(GjValueRange a, double exponent)
{
	if (exponent == 2)
	{
		a = size_of(a);
		return between(a.low * a.low, a.high * a.high);
	}
	if (a.low < 0)
		return unknown;
	return exponent == 0.5 ? between(sqrt(a.low), sqrt(a.high))
						   : between(pow(a.low, exponent), pow(a.high, exponent));
}

static GjValueRange
span_of(double a, double b, double c, double d)
{
	return between(Min(Min(a, b), Min(c, d)), Max(Max(a, b), Max(c, d)));
}

/* The results for operands that are not NULL. A step with one operand gets it as both. */
static GjValueRange
apply_to_numbers(const GjBoundStep *step, GjValueRange a, GjValueRange b)
{
	switch (step->operation)
	{
		case GJ_RANGE_NEGATE:
			return between(-a.high, -a.low);
		case GJ_RANGE_ABS:
			return size_of(a);
		case GJ_RANGE_POWER:
			return power_of(a, step->constant);
		case GJ_RANGE_POSITIVE:
			return a.low > 0 ? a : unknown;
		case GJ_RANGE_ADD:
			return between(a.low + b.low, a.high + b.high);
		case GJ_RANGE_SUBTRACT:
			return between(a.low - b.high, a.high - b.low);
		case GJ_RANGE_MULTIPLY:
			return span_of(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
		case GJ_RANGE_DIVIDE:
			return b.low <= 0 && b.high >= 0
					   ? unknown
					   : span_of(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high);
		case GJ_RANGE_GREATEST:
			return between(Max(a.low, b.low), Max(a.high, b.high));
		case GJ_RANGE_LEAST:
			return between(Min(a.low, b.low), Min(a.high, b.high));
		default:
			return a;
	}
}

static GjValueRange
apply(const GjBoundStep *step, GjValueRange a, GjValueRange b)
{
	GjValueRange result = {0};

	if (step->operation == GJ_RANGE_EITHER)
		return gj_range_union(a, b);
	if (step->operation == GJ_RANGE_COALESCE)
		result = a;
	else if (a.has_number && b.has_number)
		result = apply_to_numbers(step, a, b);
	if (step->operation < GJ_RANGE_GREATEST)
	{
		result.has_null = a.has_null || b.has_null;
		return result;
	}

	/* The rest skip a NULL. */
	if (a.has_null)
		result = gj_range_union(result, b);
	if (b.has_null)
		result = gj_range_union(result, a);
	result.has_null = a.has_null && b.has_null;
	return result;
}

GjValueRange
gj_pair_bound_range(const GjPairBound *bound, const GjValueRange *const terms[GJ_SIDE_COUNT])
{
	GjValueRange stack[GJ_MOST_BOUND_STEPS];
	GjValueRange range = unknown;
	int depth = 0;

	for (const GjBoundStep *step = bound->steps; step < bound->steps + bound->step_count; step++)
	{
		if (step->operation == GJ_PUSH_CONSTANT)
			range = gj_range_of_number(step->constant);
		else if (step->operation == GJ_PUSH_TERM)
			range = terms[step->side][step->term];
		else
		{
			int operands = step->operation >= GJ_RANGE_ADD ? 2 : 1;

			Assert(depth >= operands);
			depth -= operands;
			range = apply(step, stack[depth], stack[depth + operands - 1]);
		}
		range = widen(range, step);
		if (range.has_number &&
			!(range.low >= -largest_of(step->type) && range.high <= largest_of(step->type)))
			return unknown;
		stack[depth++] = range;
	}
	Assert(depth == 1);
	return range;
}
