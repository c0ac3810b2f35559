/*
 * angular.h
 *		Degrees along a great circle.
 */
#ifndef GPUJOIN_COMMON_METRICS_ANGULAR_H
#define GPUJOIN_COMMON_METRICS_ANGULAR_H

#include "common/sphere.h"

GJ_INLINE double
gj_angular_distance(GjFormat format, const void *a, const void *b)
{
	return gj_great_circle(gj_radian(GJ_METRIC_ANGULAR), format.element, a, b);
}

GJ_INLINE double
gj_angular_radius(const GjRadiusQuery *query)
{
	return gj_chord_radius(query->eps / gj_radian(GJ_METRIC_ANGULAR), query->side);
}

#endif
