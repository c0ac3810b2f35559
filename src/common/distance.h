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
		return ((properties) &GJ_ON_SPHEROID) != 0 ? NAN : gj_##stem##_distance(format, a, b);
#define GJ_RADIUS_CASE(id, stem, ...)                                                              \
	case GJ_METRIC_##id:                                                                           \
		return gj_##stem##_radius(query);

/*
 * gj_distance() for every metric but those GJ_ON_SPHEROID, whose code is too large to inline here.
 * The caller passes a constant in place of the format's element, so that the loops specialize.
 */
GJ_INLINE double
gj_distance_as(GjElement element, GjFormat format, const void *a, const void *b)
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
		return gj_spheroid_distance(format, a, b);
	if (format.element == GJ_ELEMENT_F32)
		return gj_distance_as(GJ_ELEMENT_F32, format, a, b);
	if (format.element == GJ_ELEMENT_F16)
		return gj_distance_as(GJ_ELEMENT_F16, format, a, b);
	return gj_distance_as(GJ_ELEMENT_F64, format, a, b);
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
