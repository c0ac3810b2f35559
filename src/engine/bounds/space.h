/*
 * space.h
 *		The space in which indexes and filters see a metric.
 *
 * Each position maps to a point, and eps to a radius under an ordinary norm: places and cosine
 * vectors become unit vectors under L2. Indexes and filters know only points and radii, so they
 * serve every metric. bounds.h takes it from here.
 */
#ifndef GPUJOIN_ENGINE_BOUNDS_SPACE_H
#define GPUJOIN_ENGINE_BOUNDS_SPACE_H

#include "common/distance.h"

typedef enum GjNorm
{
	GJ_NORM_L2,
	GJ_NORM_L1,
	GJ_NORM_LINF,
	GJ_NORM_DOT, /* no norm, so no index applies; the radius is eps itself */
	GJ_NORM_BITS /* no points either: the filter counts differing bits, exactly */
} GjNorm;

/* What gj_point_at() needs, worked out once for a position. */
typedef struct GjPoint
{
	const void *position;
	double scale;  /* cosine: GjLength.scale */
	double factor; /* cosine: 1 / length after that */
	double x, y, z;
} GjPoint;

GJ_INLINE GjNorm
gj_space_norm(GjMetric metric)
{
	return metric == GJ_METRIC_L1              ? GJ_NORM_L1
		   : metric == GJ_METRIC_LINF          ? GJ_NORM_LINF
		   : metric == GJ_METRIC_INNER_PRODUCT ? GJ_NORM_DOT
		   : metric == GJ_METRIC_HAMMING       ? GJ_NORM_BITS
											   : GJ_NORM_L2;
}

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
	return gj_metric_on_sphere(format.metric) ? 3 : format.dims;
}

/* The point of a position whose length is known. Only cosine looks at the length. */
GJ_INLINE GjPoint
gj_point_with_length(GjFormat format, const void *position, GjLength length)
{
	GjPoint point = {position, 1, 1, 0, 0, 0};

	if (format.metric == GJ_METRIC_COSINE)
	{
		point.scale = length.scale;
		point.factor = 1 / sqrt(length.squared);
	}
	else if (gj_metric_on_sphere(format.metric))
	{
		GjSinCos lon =
			gj_sincos_degrees(gj_reduce_longitude(gj_coordinate(format.element, position, 0)));
		GjSinCos lat = gj_sincos_degrees(gj_coordinate(format.element, position, 1));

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

	if (format.metric == GJ_METRIC_COSINE)
		length = gj_length(format.element, format.dims, position);
	return gj_point_with_length(format, position, length);
}

GJ_INLINE double
gj_point_at(GjFormat format, const GjPoint *point, int axis)
{
	if (gj_metric_on_sphere(format.metric))
		return axis == 0 ? point->x : axis == 1 ? point->y : point->z;
	return gj_mul(gj_mul(gj_coordinate(format.element, point->position, axis), point->scale),
				  point->factor);
}

/*
 * eps as a radius, widened (side 1) or narrowed (side -1) by all that gj_distance() and
 * gj_point_at() may have rounded.
 *
 * A partial sum has at most 2,000 terms, so a norm is off by under 2^-41 of itself, plus one
 * subnormal step. A cosine distance, and each unit vector, is off by under (dims + 16) * 2^-52
 * absolutely, and |a - b|^2 is twice the cosine distance. An angle, and each point on the
 * sphere, is off by under 2^-47, and the chord 2 sin(angle / 2) moves no faster than the angle.
 */
GJ_INLINE double
gj_space_radius(GjFormat format, double eps, double side)
{
	double relative = 1 + side * 0x1p-36;

	if (format.metric == GJ_METRIC_INNER_PRODUCT || format.metric == GJ_METRIC_HAMMING)
		return eps;
	if (format.metric == GJ_METRIC_COSINE)
	{
		double error = side * (format.dims + 16) * 0x1p-52;

		return sqrt(fmax(2 * (eps + error), 0.0)) * relative + 2 * error;
	}
	if (gj_metric_on_sphere(format.metric))
	{
		double degrees = fmin(eps / gj_sphere_unit(format.metric) * (180 / GJ_PI), 180.0);

		return 2 * gj_sincos_degrees(degrees / 2).sin * relative + side * 0x1p-44;
	}
	return eps * relative + side * 0x1p-1021;
}

/* The points of two positions within eps are no further apart than this, nor on any one axis. */
GJ_INLINE double
gj_outer_radius(GjFormat format, double eps)
{
	return gj_space_radius(format, eps, 1);
}

/* Positions whose points are no further apart than this, which may be negative, are within eps. */
GJ_INLINE double
gj_inner_radius(GjFormat format, double eps)
{
	return gj_space_radius(format, eps, -1);
}

#endif
