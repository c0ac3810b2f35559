/*
 * projection.h
 *		The bound of a filter that sees only a few directions of each image.
 *
 * Let a and b be two exact images (bounds.h) within R of each other, in d axes. For any matrix P of
 * m rows that stretches no vector by more than N, |Pa - Pb| <= N R. So P can come from a sample,
 * however poor: it decides only how many other pairs are ruled out.
 *
 * Rounding an image to floats moves it by at most 2u|a|, and its projection by N times that. Each
 * of the m sums, in any order, is off by at most (d + 2)u N|a|, since no row of P is longer than N.
 * Together the projection moves by at most k|a|, where k = (d + 16) sqrt(m) u N. Underflow adds
 * less than GJ_UNDERFLOW. With |b| <= |a| + R, the computed projections are within
 *
 *		N R + k (2|a| + R),
 *
 * which needs only the probe row. The filter takes them as its points, and that as its radius.
 */
#ifndef GPUJOIN_ENGINE_BOUNDS_PROJECTION_H
#define GPUJOIN_ENGINE_BOUNDS_PROJECTION_H

#include "engine/bounds/bounds.h"

/* The number of a projection's axes is a multiple of this. */
#define GJ_PROJECTION_STEP 32

typedef struct GjProjection
{
	int dims; /* of a point */
	int axes;
	const float *matrix; /* for each of dims, its weight in each of axes */
	double stretch;      /* N */
} GjProjection;

GJ_INLINE void
gj_float_image_as(GjElement element, int dims, GjPoint point, const double *centre, double scale,
				  double limit, float *image)
{
	GjFormat format = {GJ_METRIC_L2, element, dims};

	for (int axis = 0; axis < dims; axis++)
		image[axis] =
			(float) gj_image_at(gj_point_at(format, &point, axis), centre[axis], scale, limit);
}

/* The image that is projected, with its axes in their own order. Not for a metric on the globe. */
GJ_INLINE void
gj_float_image(GjFormat format, const GjPoint *point, const double *centre, double scale,
			   double limit, float *image)
{
	if (format.element == GJ_ELEMENT_F32)
		gj_float_image_as(GJ_ELEMENT_F32, format.dims, *point, centre, scale, limit, image);
	else
		gj_float_image_as(format.element, format.dims, *point, centre, scale, limit, image);
}

GJ_INLINE double
gj_float_length(const float *image, int dims)
{
	return sqrt(gj_sum(GJ_TERM_PRODUCT, GJ_ELEMENT_F32, dims, image, image, 1, 1));
}

/* length is |a|, or that of the image as rounded to floats. The first factor allows for either. */
GJ_INLINE double
gj_projected_radius(const GjProjection *projection, double radius, double length)
{
	double moved = (projection->dims + 16) * sqrt((double) projection->axes) * GJ_FLOAT_UNIT;

	return (1 + 0x1p-20) * projection->stretch * (radius + moved * (2 * length + radius)) +
		   GJ_UNDERFLOW;
}

#endif
