/*
 * inner_product.h
 *		The inner product, negated as in pgvector so that the nearest has the least.
 */
#ifndef GPUJOIN_COMMON_METRICS_INNER_PRODUCT_H
#define GPUJOIN_COMMON_METRICS_INNER_PRODUCT_H

#include "common/sums.h"

/* Partial sums that overflow both ways would give NaN, so an overflowed sum is redone in range. */
GJ_INLINE double
gj_inner_product_distance(GjFormat format, const void *a, const void *b)
{
	double dot = gj_sum(GJ_TERM_PRODUCT, format.element, format.dims, a, b, 1, 1);

	if (format.element == GJ_ELEMENT_F64 && !(fabs(dot) < INFINITY))
	{
		dot = gj_sum(GJ_TERM_PRODUCT, format.element, format.dims, a, b, 0x1p-520, 0x1p-520);
		dot = gj_mul(gj_mul(dot, 0x1p520), 0x1p520);
	}
	return 0 - dot;
}

/* eps needs no widening here, since gj_image_radius() and the filters allow for the rounding. */
GJ_INLINE double
gj_inner_product_radius(const GjRadiusQuery *query)
{
	return query->eps;
}

#endif
