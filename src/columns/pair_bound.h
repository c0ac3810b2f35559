/*
 * pair_bound.h
 *		The range of a threshold's bound that is computed from the rows of both sides.
 *
 * Such a bound is arithmetic on terms, each of which reads one side only. Given the range of each
 * term, interval arithmetic gives a range that holds the bound of every pair, however it is
 * rounded.
 */
#ifndef GPUJOIN_COLUMNS_PAIR_BOUND_H
#define GPUJOIN_COLUMNS_PAIR_BOUND_H

#include <math.h>

#include "common/protocol.h"

#define GJ_MOST_TERMS 4 /* of each side */
#define GJ_MOST_BOUND_STEPS 32

/* The values that a number can have. Zeros are the empty range. A NaN makes both ends infinite. */
typedef struct GjValueRange
{
	double low;
	double high;
	bool has_number; /* else low and high mean nothing */
	bool has_null;
} GjValueRange;

/* Each step takes its operands off a stack, and pushes its result. */
typedef enum GjBoundOperation
{
	GJ_PUSH_CONSTANT,
	GJ_PUSH_TERM,

	/* These have one operand. */
	GJ_RANGE_KEEP, /* a cast, or rounding to an integer */
	GJ_RANGE_NEGATE,
	GJ_RANGE_ABS,
	GJ_RANGE_POWER,    /* to the step's constant, which is positive */
	GJ_RANGE_POSITIVE, /* the operand, of which nothing follows unless it is above zero */

	/* These have two. */
	GJ_RANGE_ADD,
	GJ_RANGE_SUBTRACT,
	GJ_RANGE_MULTIPLY,
	GJ_RANGE_DIVIDE,
	GJ_RANGE_GREATEST,
	GJ_RANGE_LEAST,
	GJ_RANGE_COALESCE,
	GJ_RANGE_EITHER /* two branches of a CASE */
} GjBoundOperation;

typedef struct GjBoundStep
{
	GjBoundOperation operation;
	int16 side; /* of a term */
	int16 term;
	Oid type; /* in which the query computes the result */
	double constant;
} GjBoundStep;

/* It holds no pointers. */
typedef struct GjPairBound
{
	int step_count;
	GjBoundStep steps[GJ_MOST_BOUND_STEPS];
	bool is_required[GJ_SIDE_COUNT][GJ_MOST_TERMS]; /* the bound is NULL if this term is */
} GjPairBound;

static inline GjValueRange
gj_range_of_number(double number)
{
	return isfinite(number) ? (GjValueRange){number, number, true}
							: (GjValueRange){-INFINITY, INFINITY, true};
}

/* The least range that holds both. */
static inline GjValueRange
gj_range_union(GjValueRange a, GjValueRange b)
{
	GjValueRange both = a.has_number ? a : b;

	if (a.has_number && b.has_number)
		both = (GjValueRange){Min(a.low, b.low), Max(a.high, b.high), true};
	both.has_null = a.has_null || b.has_null;
	return both;
}

/* The bound's range, from those of each side's terms. It is infinite if the bound could fail. */
extern GjValueRange gj_pair_bound_range(const GjPairBound *bound,
										const GjValueRange *const terms[GJ_SIDE_COUNT]);

#endif
