/*
 * planar.h
 *		l2 on X and Y alone. The readers of columns drop Z, so this sees two dimensions.
 */
#ifndef GPUJOIN_COMMON_METRICS_PLANAR_H
#define GPUJOIN_COMMON_METRICS_PLANAR_H

#include "common/metrics/l2.h"

GJ_INLINE double
gj_planar_distance(GjFormat format, const void *a, const void *b)
{
	format.dims = 2;
	return gj_l2_distance(format, a, b);
}

GJ_INLINE double
gj_planar_radius(const GjRadiusQuery *query)
{
	return gj_l2_radius(query);
}

#endif
