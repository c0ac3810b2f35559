/*
 * bounds.c
 *		The bounds of the filters of products, for pairs that every rounding moves the worst way.
 *
 * Real rows round in all directions, and use only a small part of a margin. Here all kept axes of a
 * row have one value and all dropped axes another, so that the errors add up along the pair.
 */
#include "check.h"
#include "engine/bounds/sketch.h"

#define DIMS 4096
#define AXES 64
#define SCALE 0.375
#define DROPPED_VALUE 9.0

/* How far each step moves a kept axis: the image's own rounding, and the sketch's. */
#define IMAGE_STEP 0.25
#define SKETCH_STEP 0.499

static const GjProjection projection = {DIMS, AXES, NULL, 1.25};

typedef struct Row
{
	double exact; /* a kept axis of its exact image */
	GjImageSums sums;
} Row;

/* A row whose sketch has the given byte, after every step has moved it in a direction. */
static Row
row_with(int byte, double direction)
{
	double computed = (byte - direction * SKETCH_STEP) / SCALE;
	double dropped = (DIMS - AXES) * DROPPED_VALUE * DROPPED_VALUE;
	double rough = sqrt(AXES * pow(computed / projection.stretch, 2) + dropped);
	double summing = 0.99 * gj_projection_error(&projection) * rough / sqrt(AXES);
	double rounded = (computed - direction * summing) / projection.stretch;
	GjImageSums image = {AXES * rounded * rounded + dropped, AXES * IMAGE_STEP * IMAGE_STEP};

	return (Row){rounded - direction * IMAGE_STEP,
				 gj_sketch_sums(SCALE,
								gj_projected_sums(&projection, image, AXES * computed * computed),
								AXES * byte * byte, AXES * SKETCH_STEP * SKETCH_STEP)};
}

static bool
passes(GjProductBound bound, int product, Row a, Row b, double radius)
{
	double stretched = gj_stretched_radius(bound.norm, SCALE * projection.stretch, radius);

	return product - gj_sketch_constant(gj_build_constant(bound, b.sums)) >=
		   gj_sketch_constant(gj_probe_constant(bound, a.sums, stretched));
}

static void
check_distance(void)
{
	Row a = row_with(60, 1);
	Row b = row_with(20, -1);
	double radius = sqrt(AXES) * (a.exact - b.exact);
	GjProductBound bound = {GJ_NORM_L2, 0, sqrt(b.sums.moved / AXES) / 40};

	CHECK(passes(bound, AXES * 60 * 20, a, b, radius), "a pair at the radius is lost");
	CHECK(!passes(bound, AXES * 60 * 20, a, b, 0.998 * radius), "the bound is blunt");
}

static void
check_product(void)
{
	Row a = row_with(60, -1);
	double product = AXES * a.exact * a.exact + (DIMS - AXES) * DROPPED_VALUE * DROPPED_VALUE;
	GjProductBound bound = {GJ_NORM_DOT, 0, sqrt(a.sums.moved / a.sums.squared)};

	CHECK(passes(bound, AXES * 60 * 60, a, a, -product), "a pair at the threshold is lost");
	CHECK(!passes(bound, AXES * 60 * 60, a, a, -1.02 * product), "the bound is blunt");
}

/* Two rows on either side of the centre, whose images have both moved toward it. */
static bool
is_sure(double inner_radius, bool clamped)
{
	GjImageSums a = {AXES * 60.0 * 60, AXES * IMAGE_STEP * IMAGE_STEP, clamped};
	GjImageSums b = {AXES * 20.0 * 20, a.moved};
	GjProductBound bound = {GJ_NORM_L2, gj_summing_error(AXES, GJ_TENSOR_UNIT), IMAGE_STEP / 80};
	double start = gj_probe_constant(bound, a, inner_radius);
	double error = bound.summing * (AXES * 60 * 20 + fabs(start));

	return -AXES * 60 * 20 - start + error >
		   gj_sure_probe_constant(bound, a, inner_radius, start) + gj_sure_build_constant(bound, b);
}

static void
check_sure_pairs(void)
{
	double distance = sqrt(AXES) * (80 + 2 * IMAGE_STEP);

	CHECK(!is_sure(distance * (1 - 0x1p-40), false), "a pair past the radius is taken for sure");
	CHECK(is_sure(distance * 1.001, false), "the bound is blunt");
	CHECK(!is_sure(2 * distance, true), "a clamped row is taken for sure");
	CHECK(!is_sure(-2 * distance, false), "a negative radius holds a pair");
}

/* A row that may meet any other must do so whatever the other's constant and their product. */
static void
check_limits(void)
{
	int64_t largest = (int64_t) GJ_MAX_DIMS * GJ_SKETCH_LIMIT * GJ_SKETCH_LIMIT;
	int64_t low = gj_sketch_constant(-INFINITY);
	int64_t high = gj_sketch_constant(INFINITY);

	CHECK(-largest - high >= low, "an endless radius loses a pair");
	CHECK(largest - 2 * low <= INT32_MAX && -largest - 2 * high >= INT32_MIN, "a sum overflows");
}

void
test_bounds(void)
{
	if (!test_begin("bounds: projections, sketches and sure pairs at their worst"))
		return;
	check_distance();
	check_product();
	check_sure_pairs();
	check_limits();
	test_end();
}
