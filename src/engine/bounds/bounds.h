/*
 * bounds.h
 *		The error bounds of the filters, on every device.
 *
 * A filter rules pairs out in fast, narrow arithmetic, and works on images. A row's image is its
 * point (space.h), less a centre, times a power of two, clamped, and rounded to a narrow type. The
 * centre and the scale affect only how sharp the filter is. Clamping moves no two points apart, so
 * an outlier costs rechecks and never a pair.
 *
 * Below, a and b are the images of a probe row and a build row, and R is the outer radius in the
 * images' units. Every bound has room for the float64 roundings of its own evaluation.
 */
#ifndef GPUJOIN_ENGINE_BOUNDS_BOUNDS_H
#define GPUJOIN_ENGINE_BOUNDS_BOUNDS_H

#include <float.h>

#include "engine/bounds/space.h"

/* The arithmetic that rules pairs out, from the cheapest to the sharpest. */
typedef enum GjFilter
{
	GJ_FILTER_PRODUCT, /* dot products: of halves on tensor cores, of floats on a CPU */
	GJ_FILTER_FLOAT,   /* differences of floats; products under DOT, bit counts under BITS */
	GJ_FILTER_DOUBLE,  /* the same, of doubles */
	GJ_FILTER_COUNT
} GjFilter;

/* Where images are clamped. Squares of the wide limit add up over 16,000 axes within a float. */
#define GJ_HALF_LIMIT 65504.0
#define GJ_WIDE_LIMIT 0x1p50

/* Unit roundoffs. */
#define GJ_FLOAT_UNIT 0x1p-24
#define GJ_DOUBLE_UNIT 0x1p-53

/*
 * Tensor cores align the terms of a sum to the largest and truncate them to at least 24 bits, so
 * each term may lose 2^-23 of the sum of magnitudes. We allow twice that.
 */
#define GJ_TENSOR_UNIT 0x1p-22

/*
 * Tensor cores align a subnormal half as if it were the smallest normal one, so the magnitudes may
 * count for this much more than they are. gj_summing_error() times this goes into
 * GjImageSums.moved, all of which a build constant allows for.
 */
#define GJ_TENSOR_FLOOR 0x1p-28

/* More than underflow can move an image, or the root of a sum of squares, in floats. */
#define GJ_UNDERFLOW 0x1p-60

/* One axis of an image before its last rounding. Halving first keeps the difference finite. */
GJ_INLINE double
gj_image_at(double coordinate, double centre, double scale, double limit)
{
	double value = (0.5 * coordinate - 0.5 * centre) * (2 * scale);

	return value > limit ? limit : value < -limit ? -limit : value;
}

/* A float that is not above value, and one that is not below it. */
GJ_INLINE float
gj_float_below(double value)
{
	if (fabs(value) > 0x1p127)
		return value > 0 ? 0x1p127f : -INFINITY;
	return (float) (value - fabs(value) * 0x1p-23 - 0x1p-126);
}

GJ_INLINE float
gj_float_above(double value)
{
	return -gj_float_below(-value);
}

/*
 * Filters of differences, in a type with unit roundoff u.
 *
 * Making an image moves it by at most 2u|a|: once in the subtraction, once in the last rounding.
 * For a pair near the radius |b| <= |a| + R, so the images are within 4u|a| + 2uR of the true
 * distance, and the probe row alone gives the margin. Computing the norm of a - b adds, in any
 * order and fused or not, at most (dims + 2)u of the result.
 *
 * length is |a| under the filter's norm. The results are distances: square them for L2.
 */
GJ_INLINE double
gj_gap_margin(double radius, double length, int dims, double unit)
{
	return radius * (dims + 16) * 2 * unit + length * 5 * unit + GJ_UNDERFLOW;
}

/* A pair whose computed distance is above this is surely out. */
GJ_INLINE double
gj_gap_out_above(double outer_radius, double length, int dims, double unit)
{
	return outer_radius + gj_gap_margin(outer_radius, length, dims, unit);
}

/*
 * A pair whose computed distance is below this is surely in. Negative if none is. Clamped images
 * look closer than they are, so the promise holds only well inside the limit.
 */
GJ_INLINE double
gj_gap_in_below(double inner_radius, double length, int dims, double unit)
{
	double radius = fmin(inner_radius, GJ_WIDE_LIMIT / 4);

	if (radius <= 0 || length > GJ_WIDE_LIMIT / 4)
		return -1;
	return radius - gj_gap_margin(radius, length, dims, unit);
}

/*
 * Filters of products. A pair is surely out if
 *
 *		a . b - gj_build_constant(b)  <  gj_probe_constant(a),
 *
 * with the left side summed in any order, each step losing at most unit of the sum of magnitudes.
 * The constants may swap places. Round both down if they are narrowed.
 */
typedef struct GjProductBound
{
	GjNorm norm;    /* GJ_NORM_L2 or GJ_NORM_DOT */
	double summing; /* g below: gj_summing_error() */
	double balance; /* t below: any positive number; best near rounding distance / radius */
} GjProductBound;

/* What the constants need to know of an image, summed in float64. */
typedef struct GjImageSums
{
	double squared; /* |a|^2 */
	double moved;   /* the sum of squares of what the last rounding changed */
	bool clamped;
	double dropped; /* D of projection.h, or 0 */
} GjImageSums;

GJ_INLINE double
gj_summing_error(int dims, double unit)
{
	return (dims + 16) * (unit + 4 * GJ_DOUBLE_UNIT);
}

/* e: how far the image is from the exact, clamped one. */
GJ_INLINE double
gj_rounding_distance(GjImageSums sums)
{
	return sqrt(sums.moved) * (1 + 0x1p-30) + sqrt(sums.squared) * 0x1p-51 + GJ_UNDERFLOW;
}

/*
 * Under L2, a pair within the radius has |a - b| <= R + ea + eb by the triangle inequality, and
 * (x + y)^2 <= (1 + t)x^2 + (1 + 1/t)y^2 splits the square of that between the two rows:
 *
 *		a . b  >=  (|a|^2 - (1 + t)(R + ea)^2) / 2  +  (|b|^2 - (1 + 1/t)eb^2) / 2.
 *
 * Under DOT, a pair within eps has a true product of at least -R, where R is eps times the scale
 * squared. Rounding changes it by at most ea|b| + eb|a| + ea eb, which xy <= (tx^2 + y^2/t) / 2
 * splits into (t|a|^2 + (1 + 1/t)ea^2) / 2 for each row. A clamped row is never ruled out.
 *
 * Summing loses at most g of the magnitudes, which are at most (|a|^2 + |b|^2) / 2 and the
 * constants themselves. That also covers the float64 inner product's own rounding.
 */
GJ_INLINE double
gj_build_constant(GjProductBound bound, GjImageSums sums)
{
	double e = gj_rounding_distance(sums);
	double slack = (1 + 1 / bound.balance) * e * e / 2;
	double summing;

	if (bound.norm == GJ_NORM_DOT)
		slack += (bound.balance * sums.squared + sums.dropped) / 2;
	summing = bound.summing * 1.125 * (sums.squared + slack);
	if (bound.norm == GJ_NORM_DOT)
		return sums.clamped ? -INFINITY : -slack - summing;
	return sums.squared / 2 - slack - summing;
}

GJ_INLINE double
gj_probe_constant(GjProductBound bound, GjImageSums sums, double radius)
{
	double reach = radius + gj_rounding_distance(sums);
	double slack = (1 + bound.balance) * reach * reach / 2;
	double summing = bound.summing * 1.125;

	if (bound.norm == GJ_NORM_DOT)
		return sums.clamped
				   ? -INFINITY
				   : gj_build_constant(bound, sums) - radius * (1 + copysign(summing, radius));
	return sums.squared / 2 - slack - summing * (sums.squared + slack);
}

/*
 * Under L2, a pair is surely in if
 *
 *		a . b - start  >  gj_sure_probe_constant(a) + gj_sure_build_constant(b),
 *
 * with the left side summed as above, from any start. Round all of the right side up.
 *
 * With r the inner radius, it is in if |a - b| <= x - eb, where x = r - ea. For t <= 1 the square
 * of that is at least (1 - t)x^2 - (1/t - 1)eb^2, which is not positive where eb exceeds x. So
 *
 *		a . b  >  (|a|^2 - (1 - t)x^2) / 2  +  (|b|^2 + (1 + 1/t)eb^2) / 2
 *
 * is enough. A clamped image looks closer than it is, so its row is never sure.
 */
GJ_INLINE double
gj_sure_build_constant(GjProductBound bound, GjImageSums sums)
{
	double e = gj_rounding_distance(sums);
	double slack = (1 + 1 / bound.balance) * e * e / 2;

	return sums.clamped ? INFINITY
						: sums.squared / 2 + slack + bound.summing * 1.125 * (sums.squared + slack);
}

GJ_INLINE double
gj_sure_probe_constant(GjProductBound bound, GjImageSums sums, double inner_radius, double start)
{
	double reach = fmin(inner_radius, GJ_WIDE_LIMIT) - gj_rounding_distance(sums);
	double room = (1 - bound.balance) * reach * reach / 2;

	if (sums.clamped || !(reach > 0 && room > 0) || isinf(start))
		return INFINITY;
	return sums.squared / 2 - room - start +
		   bound.summing * 1.125 * (sums.squared + room + fabs(start));
}

/*
 * The outer radius for eps in the images' units. A float64 inner product may lose a subnormal
 * step in every term, and is minus infinity wherever it overflows.
 */
GJ_INLINE double
gj_image_radius(GjFormat format, double eps, double scale)
{
	if (gj_space_norm(format.metric) == GJ_NORM_DOT)
		return (fmax(eps, -DBL_MAX) + 0x1p-1022) * scale * scale + GJ_UNDERFLOW;
	return gj_outer_radius(format, eps) * scale;
}

#endif
