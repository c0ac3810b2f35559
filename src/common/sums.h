/*
 * sums.h
 *		Sums over the dimensions of two vectors, in an order that is the same on every device.
 *
 * The order is a documented contract (docs/exactness.md): term i goes to partial sum i mod 8, and
 * the eight sums are added as a balanced tree.
 */
#ifndef GPUJOIN_COMMON_SUMS_H
#define GPUJOIN_COMMON_SUMS_H

#include "common/float64.h"

#define GJ_PARTIAL_SUMS 8

typedef enum GjTerm
{
	GJ_TERM_SQUARED_GAP, /* ((a - b) * scale_a)^2 */
	GJ_TERM_GAP,         /* |a - b| */
	GJ_TERM_PRODUCT      /* (a * scale_a) * (b * scale_b) */
} GjTerm;

GJ_INLINE double
gj_term(GjTerm term, double a, double b, double scale_a, double scale_b)
{
	double gap = a - b;

	if (term == GJ_TERM_GAP)
		return fabs(gap);
	if (term == GJ_TERM_PRODUCT)
		return gj_mul(scale_a == 1 ? a : gj_mul(a, scale_a), scale_b == 1 ? b : gj_mul(b, scale_b));
	gap = scale_a == 1 ? gap : gj_mul(gap, scale_a);
	return gj_mul(gap, gap);
}

/* The sum of one term over all dimensions, in the fixed order. */
GJ_INLINE double
gj_sum(GjTerm term, GjElement element, int dims, const void *a, const void *b, double scale_a,
	   double scale_b)
{
	double sum[GJ_PARTIAL_SUMS] = {0};
	int base = 0;

	for (; base + GJ_PARTIAL_SUMS <= dims; base += GJ_PARTIAL_SUMS)
	{
		GJ_UNROLL
		for (int i = 0; i < GJ_PARTIAL_SUMS; i++)
			sum[i] += gj_term(term, gj_coordinate(element, a, base + i),
							  gj_coordinate(element, b, base + i), scale_a, scale_b);
	}
	GJ_UNROLL
	for (int i = 0; i < GJ_PARTIAL_SUMS; i++)
		if (base + i < dims)
			sum[i] += gj_term(term, gj_coordinate(element, a, base + i),
							  gj_coordinate(element, b, base + i), scale_a, scale_b);
	return ((sum[0] + sum[1]) + (sum[2] + sum[3])) + ((sum[4] + sum[5]) + (sum[6] + sum[7]));
}

/*
 * The radius function of a metric whose distance is its norm. A partial sum has at most 2,000
 * terms, so a norm is off by under 2^-41 of itself, plus one subnormal step.
 */
GJ_INLINE double
gj_norm_radius(double eps, double side)
{
	return eps * (1 + side * 0x1p-36) + side * 0x1p-1021;
}

#endif
