/*
 * l1.h
 *		The sum of the differences along the axes.
 */
#ifndef GPUJOIN_COMMON_METRICS_L1_H
#define GPUJOIN_COMMON_METRICS_L1_H

#include "common/sums.h"

GJ_INLINE double
gj_l1_distance(GjFormat format, const void *a, const void *b)
{
	return gj_sum(GJ_TERM_GAP, format.element, format.dims, a, b, 1, 1);
}

GJ_INLINE double
gj_l1_radius(const GjRadiusQuery *query)
{
	return gj_norm_radius(query->eps, query->side);
}

#endif
