/*
 * distance.h
 *		The definition of every distance, for the library, the CPU matcher and the kernels.
 *
 * A pair is in a result exactly when gj_distance() says so; filters only save calls of it. Each
 * metric's header defines two functions:
 *
 * gj_STEM_distance() measures two usable positions: finite, not all zero under GJ_BY_DIRECTION, and
 * with latitudes within 90 degrees. It is symmetric, never NaN or minus zero, and the same bit for
 * bit on every device (float64.h).
 *
 * gj_STEM_radius() turns eps into a radius under the metric's norm, allowing for all that the
 * distance and the points of engine/bounds/space.h may have rounded. The points of a pair within
 * eps are within the outer radius. A pair whose points are within the inner radius, which may be
 * negative, is within eps.
 */
#ifndef GPUJOIN_COMMON_DISTANCE_H
#define GPUJOIN_COMMON_DISTANCE_H

#include "common/metrics/angular.h"
#include "common/metrics/cosine.h"
#include "common/metrics/hamming.h"
#include "common/metrics/haversine.h"
#include "common/metrics/inner_product.h"
#include "common/metrics/jaccard.h"
#include "common/metrics/l1.h"
#include "common/metrics/l2.h"
#include "common/metrics/linf.h"
#include "common/metrics/planar.h"
#include "common/metrics/spheroid.h"

#define GJ_DISTANCE_CASE(id, stem, alias, norm, radian, properties)                                \
	case GJ_METRIC_##id:                                                                           \
		return gj_metric_is(GJ_METRIC_##id, GJ_ON_SPHEROID) == on_spheroid                         \
				   ? gj_##stem##_distance(format, a, b)                                            \
				   : NAN;
#define GJ_RADIUS_CASE(id, stem, ...)                                                              \
	case GJ_METRIC_##id:                                                                           \
		return gj_##stem##_radius(query);

/*
 * gj_distance() for a caller that passes constants, so that the compiler specializes the loops for
 * an element. It also leaves out the large code of the metrics on a spheroid, or else that of all
 * others.
 */
GJ_INLINE double
gj_distance_as(bool on_spheroid, GjElement element, GjFormat format, const void *a, const void *b)
{
	format.element = element;
	switch (format.metric)
	{
		GJ_METRICS(GJ_DISTANCE_CASE)
		case GJ_METRIC_COUNT:
			break;
	}
	return NAN;
}

/* The distance of two usable positions, each aligned to 8 bytes. */
GJ_INLINE double
gj_distance(GjFormat format, const void *a, const void *b)
{
	if (gj_metric_is(format.metric, GJ_ON_SPHEROID))
		return gj_distance_as(true, format.element, format, a, b);
	if (format.element == GJ_ELEMENT_F32)
		return gj_distance_as(false, GJ_ELEMENT_F32, format, a, b);
	if (format.element == GJ_ELEMENT_F16)
		return gj_distance_as(false, GJ_ELEMENT_F16, format, a, b);
	return gj_distance_as(false, GJ_ELEMENT_F64, format, a, b);
}

GJ_INLINE double
gj_radius(const GjRadiusQuery *query)
{
	switch (query->format.metric)
	{
		GJ_METRICS(GJ_RADIUS_CASE)
		case GJ_METRIC_COUNT:
			break;
	}
	return NAN;
}

#endif
