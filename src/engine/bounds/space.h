/*
 * space.h
 *		The space in which indexes and filters see a metric.
 *
 * Each position maps to a point, and eps to a radius under an ordinary norm. A place becomes a
 * point on the globe, and under cosine a vector becomes a unit vector. Any other position is its
 * own point. Indexes and filters know only points and radii, so they serve every metric.
 */
#ifndef GPUJOIN_ENGINE_BOUNDS_SPACE_H
#define GPUJOIN_ENGINE_BOUNDS_SPACE_H

#include "common/distance.h"

/* What gj_point_at() needs, worked out once for a position. */
typedef struct GjPoint
{
	const void *position;
	double scale;   /* under GJ_BY_DIRECTION: GjLength.scale */
	double factor;  /* and 1 / the length that is left after that scaling */
	double x, y, z; /* under GJ_ON_GLOBE */
} GjPoint;

/* One step of a norm: takes in the size of the gap along one more axis. */
GJ_INLINE double
gj_norm_add(GjNorm norm, double sum, double gap)
{
	if (norm == GJ_NORM_LINF)
		return gap > sum ? gap : sum;
	return sum + (norm == GJ_NORM_L2 ? gap * gap : gap);
}

GJ_INLINE double
gj_norm_finish(GjNorm norm, double sum)
{
	return norm == GJ_NORM_L2 ? sqrt(sum) : sum;
}

/* The number of a point's axes. */
GJ_INLINE int
gj_space_dims(GjFormat format)
{
	return gj_metric_on_globe(format.metric) ? 3 : format.dims;
}

/* The point of a position whose length is known. Only GJ_BY_DIRECTION looks at the length. */
GJ_INLINE GjPoint
gj_point_with_length(GjFormat format, const void *position, GjLength length)
{
	GjPoint point = {position, 1, 1, 0, 0, 0};

	if (gj_metric_is(format.metric, GJ_BY_DIRECTION))
	{
		point.scale = length.scale;
		point.factor = 1 / sqrt(length.squared);
	}
	else if (gj_metric_on_globe(format.metric))
	{
		GjSinCos lon =
			gj_sincos_degrees(gj_reduce_longitude(gj_coordinate(format.element, position, 0)));
		GjSinCos lat = gj_sincos_degrees(gj_coordinate(format.element, position, 1));

		if (gj_metric_is(format.metric, GJ_ON_SPHEROID))
		{
			double polar = 1 - gj_spheroid_of(format).flattening;

			lat = gj_direction(gj_mul(polar, lat.sin), lat.cos);
			lat.sin = gj_mul(polar, lat.sin);
		}
		point.x = gj_mul(lat.cos, lon.cos);
		point.y = gj_mul(lat.cos, lon.sin);
		point.z = lat.sin;
	}
	return point;
}

GJ_INLINE GjPoint
gj_point(GjFormat format, const void *position)
{
	GjLength length = {1, 1};

	if (gj_metric_is(format.metric, GJ_BY_DIRECTION))
		length = gj_length(format.element, format.dims, position);
	return gj_point_with_length(format, position, length);
}

GJ_INLINE double
gj_point_at(GjFormat format, const GjPoint *point, int axis)
{
	if (gj_metric_on_globe(format.metric))
		return axis == 0 ? point->x : axis == 1 ? point->y : point->z;
	return gj_mul(gj_mul(gj_coordinate(format.element, point->position, axis), point->scale),
				  point->factor);
}

/* The points of two positions within eps are no further apart than this, nor on any one axis. */
GJ_INLINE double
gj_outer_radius(GjFormat format, double eps)
{
	GjRadiusQuery query = {format, eps, 1, (double) format.dims};

	return gj_radius(&query);
}

/* Positions whose points are no further apart than this, which may be negative, are within eps. */
GJ_INLINE double
gj_inner_radius(GjFormat format, double eps)
{
	GjRadiusQuery query = {format, eps, -1, 0};

	return gj_radius(&query);
}

/* Under GJ_NORM_BITS: the most bits in which a match differs from a row with this many ones. */
GJ_INLINE double
gj_bit_radius(GjFormat format, double eps, int ones)
{
	GjRadiusQuery query = {format, eps, 1, (double) ones};

	return floor(gj_radius(&query));
}

#endif
