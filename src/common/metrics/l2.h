/*
 * l2.h
 *		The length of the straight line between two points.
 */
#ifndef GPUJOIN_COMMON_METRICS_L2_H
#define GPUJOIN_COMMON_METRICS_L2_H

#include "common/sums.h"

/* A sum of squares that overflowed, or may have lost terms to underflow, is redone in range. */
GJ_INLINE double
gj_l2_distance(GjFormat format, const void *a, const void *b)
{
	double sum = gj_sum(GJ_TERM_SQUARED_GAP, format.element, format.dims, a, b, 1, 1);
	double scale;

	if (format.element != GJ_ELEMENT_F64 || (sum >= 0x1p-900 && sum < INFINITY))
		return sqrt(sum);
	scale = sum < 1 ? 0x1p600 : 0x1p-600;
	return sqrt(gj_sum(GJ_TERM_SQUARED_GAP, format.element, format.dims, a, b, scale, 1)) / scale;
}

GJ_INLINE double
gj_l2_radius(const GjRadiusQuery *query)
{
	return gj_norm_radius(query->eps, query->side);
}

#endif
