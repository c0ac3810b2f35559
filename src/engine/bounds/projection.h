/*
 * projection.h
 *		The bound of a filter that sees only a few directions of each image.
 *
 * Let a and b be two exact images (bounds.h) in d axes, and P any matrix of m rows that
 * stretches no vector by more than N. So P can come from a sample, however poor: it decides only
 * how many other pairs are ruled out. Under L2, a pair within R has |Pa - Pb| <= N R. Under DOT,
 * multiplying out |Pa - Pb|^2 <= N^2 |a - b|^2 gives
 *
 *		Pa . Pb  >=  N^2 a . b - (Da + Db) / 2,  where Da = N^2 |a|^2 - |Pa|^2,
 *
 * so a pair within eps has a product of at least -N^2 R, less half of each row's D. Both are the
 * product bound of bounds.h, with Pa as the exact image and a stretched radius.
 *
 * What is projected is a rounded image, which is e from a, and that moves the result by at most Ne.
 * Each of the m sums of floats, in any order, is off by at most (d + 2)u N|a|, since no row of P is
 * longer than N. Underflow adds less than GJ_UNDERFLOW.
 */
#ifndef GPUJOIN_ENGINE_BOUNDS_PROJECTION_H
#define GPUJOIN_ENGINE_BOUNDS_PROJECTION_H

#include "engine/bounds/bounds.h"

/* The number of a projection's axes is a multiple of this. */
#define GJ_PROJECTION_STEP 32
#define GJ_MAX_PROJECTED_AXES 256

typedef struct GjProjection
{
	int dims; /* of a point */
	int axes;
	const float *matrix; /* for each of dims, its weight in each of axes */
	double stretch;      /* N, which is at least 1 */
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

/* How far summing may move a projection, for an image of length 1. */
GJ_INLINE double
gj_projection_error(const GjProjection *projection)
{
	return (projection->dims + 16) * sqrt((double) projection->axes) * GJ_FLOAT_UNIT *
		   projection->stretch;
}

/* The sums of an image as rounded to floats, from a bound on its length. */
GJ_INLINE GjImageSums
gj_float_image_sums(double length)
{
	double moved = 2 * GJ_FLOAT_UNIT * length;
	GjImageSums sums = {length * length, moved * moved, length >= GJ_WIDE_LIMIT, 0};

	return sums;
}

/*
 * The sums of a computed projection, or of its first axes, whose squares add up to squared. The
 * factor in D also covers the float64 inner product's own rounding.
 */
GJ_INLINE GjImageSums
gj_projected_sums(const GjProjection *projection, GjImageSums image, double squared)
{
	double length = sqrt(image.squared);
	double rounded = projection->stretch * gj_rounding_distance(image);
	double moved = rounded + gj_projection_error(projection) * length + GJ_UNDERFLOW;
	double whole = projection->stretch * length + rounded;
	double kept = fmax(sqrt(squared) - moved, 0.0);
	GjImageSums sums = {squared, moved * moved, image.clamped,
						whole * whole * (1 + 0x1p-30) - kept * kept};

	return sums;
}

/* The radius for images that have been stretched by a positive factor. */
GJ_INLINE double
gj_stretched_radius(GjNorm norm, double factor, double radius)
{
	return radius * (norm == GJ_NORM_DOT ? factor * factor : factor);
}

#endif
