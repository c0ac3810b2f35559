/*
 * normal_form.h
 *		Arithmetic as a sum of products, whatever its types, its order and its names.
 *
 * A sum is a List of GjProduct, and is never empty. Like terms are not merged, and nor are
 * constants. So nothing cancels, and the query's value is off by at most a share of the terms'
 * total size.
 */
#ifndef GPUJOIN_SPELLINGS_FORMULA_NORMAL_FORM_H
#define GPUJOIN_SPELLINGS_FORMULA_NORMAL_FORM_H

#include "spellings/recognize.h"

typedef enum GjFactorKind
{
	GJ_FACTOR_NOISE,      /* an unknown number from -1 to 1, for an error that is not relative */
	GJ_FACTOR_DIFFERENCE, /* the inner operand less the outer one */
	GJ_FACTOR_GAP,        /* the size of that */
	GJ_FACTOR_VALUE,      /* within an angle: one operand, and the other is NULL */
	GJ_FACTOR_CALL,       /* a function of an extension */

	/* These have sums as their arguments. Angles are in radians. */
	GJ_FACTOR_SINE,
	GJ_FACTOR_COSINE,
	GJ_FACTOR_ROOT,
	GJ_FACTOR_ARCSINE,
	GJ_FACTOR_ARCCOSINE,
	GJ_FACTOR_ARCTANGENT, /* atan2 */
	GJ_FACTOR_LEAST,
	GJ_FACTOR_GREATEST
} GjFactorKind;

typedef struct GjFactor
{
	GjFactorKind kind;
	Expr *operands[GJ_SIDE_COUNT];
	GjCall call;
	List *sums;
	double rounding; /* of a sine's or a cosine's angle, as a share of its terms' total size */
} GjFactor;

typedef struct GjProduct
{
	double coefficient;
	List *factors; /* NIL for a constant */
} GjProduct;

typedef struct GjNormalForm
{
	List *sum;
	double
		rounding;   /* bounds the relative error of any term of degree two, apart from its angles */
	double seconds; /* of one evaluation */
	bool skips_nulls;
} GjNormalForm;

/* Returns false if the expression has anything but arithmetic on constants and the two sides. */
extern bool gj_normalize(const GjJoinSides *sides, Expr *expression, GjNormalForm *form);

/* A sum without its constants and its noise, and what those come to. */
typedef struct GjSplitSum
{
	List *terms;
	double constant;
	double noise; /* the most by which they can be off */
} GjSplitSum;

extern GjSplitSum gj_split_sum(const GjNormalForm *form, List *sum);

/* The factor of a sum that is one multiple of one factor, or NULL. Sets *coefficient. */
extern const GjFactor *gj_sole_factor(List *sum, double *coefficient);

/* The value of a constant number, or NaN for any other expression. */
extern double gj_constant_number(Expr *expression);

#endif
