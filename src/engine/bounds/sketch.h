/*
 * sketch.h
 *		The bound of a first pass that multiplies bytes.
 *
 * A row's sketch is its image, or its projection, times a scale s, clamped to +-127 and rounded to
 * integers. Sums of their products are exact, so the product bound of bounds.h needs only to know
 * how far a sketch is from an exact one:
 *
 * Under L2 the exact sketch is clamped too. That moves no two rows apart, so a pair within R has
 * exact sketches within sR. Under DOT it is not, and clamping counts as rounding. Either way, the
 * distance is at most what the last step really changed, plus s times the distance that the image
 * had from the exact one, plus the rounding of the float product with s.
 */
#ifndef GPUJOIN_ENGINE_BOUNDS_SKETCH_H
#define GPUJOIN_ENGINE_BOUNDS_SKETCH_H

#include "engine/bounds/projection.h"

#define GJ_SKETCH_LIMIT 127

/* Within this factor of 1, a scale makes no sum of squares overflow a float. */
#define GJ_SKETCH_SCALE_LIMIT 0x1p20

/* No sum of products is this large, and constants are clamped to between -2 and 1 times it. */
#define GJ_SKETCH_SUM_LIMIT 0x1p28

typedef struct GjSketch
{
	double scale;   /* s, which in a plan is a float; or 0 if there is no first pass */
	double balance; /* GjProductBound.balance */
	double worth;   /* the share of its pairs that the pass may let through, and still save time */
} GjSketch;

/*
 * The sums of a sketch whose squares add up to squared. moved is as in GjImageSums, but may have
 * been added up in floats, in at most a thousand steps.
 */
GJ_INLINE GjImageSums
gj_sketch_sums(double scale, GjImageSums image, double squared, double moved)
{
	double before = gj_rounding_distance(image) + 2 * GJ_FLOAT_UNIT * sqrt(image.squared);
	double distance = sqrt(moved) * (1 + 0x1p-12) + scale * before + GJ_UNDERFLOW;
	GjImageSums sums = {squared, distance * distance, image.clamped, image.dropped * scale * scale};

	return sums;
}

/*
 * A constant as an integer. Lowering one loses no pair. Nor does raising it to the lower limit,
 * which still passes every pair whatever the other row's constant.
 */
GJ_INLINE int32_t
gj_sketch_constant(double constant)
{
	return (int32_t) floor(fmin(fmax(constant, -2 * GJ_SKETCH_SUM_LIMIT), GJ_SKETCH_SUM_LIMIT));
}

#endif
