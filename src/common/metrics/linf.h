/*
 * linf.h
 *		The largest difference along any axis.
 */
#ifndef GPUJOIN_COMMON_METRICS_LINF_H
#define GPUJOIN_COMMON_METRICS_LINF_H

#include "common/sums.h"

GJ_INLINE double
gj_linf_distance(GjFormat format, const void *a, const void *b)
{
	double largest = 0;

	for (int i = 0; i < format.dims; i++)
	{
		double gap =
			fabs(gj_coordinate(format.element, a, i) - gj_coordinate(format.element, b, i));

		largest = gap > largest ? gap : largest;
	}
	return largest;
}

GJ_INLINE double
gj_linf_radius(const GjRadiusQuery *query)
{
	return gj_norm_radius(query->eps, query->side);
}

#endif
