/*
 * haversine.h
 *		Metres along a great circle, on a sphere of the Earth's mean radius.
 */
#ifndef GPUJOIN_COMMON_METRICS_HAVERSINE_H
#define GPUJOIN_COMMON_METRICS_HAVERSINE_H

#include "common/sphere.h"

GJ_INLINE double
gj_haversine_distance(GjFormat format, const void *a, const void *b)
{
	return gj_great_circle(gj_radian(GJ_METRIC_HAVERSINE), format.element, a, b);
}

GJ_INLINE double
gj_haversine_radius(const GjRadiusQuery *query)
{
	return gj_chord_radius(query->eps / gj_radian(GJ_METRIC_HAVERSINE), query->side);
}

#endif
