/*
 * footprint.c
 *		Estimates the GPU memory that a join needs, by adding up what cuda/ allocates.
 *
 * Only speed depends on these figures: a join that outgrows them is done again in smaller blocks.
 */
#include "engine/join/condition.h"
#include "engine/match/split/layout.h"
#include "engine/plan/method.h"

/* Ids, orders, sort keys, cells, tasks, constants and counts. */
#define ROW_BYTES 168
#define SKETCH_ROW_BYTES 48
#define GROUP_BYTES 24

/* Edges, axes, tallies and other small arrays. */
#define SMALL_BYTES (64 << 10)

/* A probe with shapes fits itself into what the index leaves, which should be at least these. */
#define PROBE_SHARE 0.25
#define LEAST_PROBE_BYTES (256 << 10)

#define TILE_ROWS GJ_ESTIMATED_TILE_ROWS
#define LANES 3

static double
round_up(double value, double step)
{
	return ceil(value / step) * step;
}

static double
image_bytes(GjFormat format, GjChoice choice)
{
	double dims = gj_space_dims(format);
	double sketched = choice.projection != NULL ? choice.projection->axes : dims;
	double sketch = choice.sketch.scale > 0 ? round_up(sketched, 128) + SKETCH_ROW_BYTES : 0;

	if (format.element == GJ_ELEMENT_BIT)
		return (double) gj_position_bytes(format.element, format.dims);
	if (choice.filter == GJ_FILTER_PRODUCT)
		return 2 * round_up(dims, dims > 64 ? 64 : 16) + sketch;
	return (choice.filter == GJ_FILTER_DOUBLE ? 8 : 4) * round_up(dims, 8);
}

/* The smallest buffers with which the pipeline makes progress. It takes more if there is room. */
static double
buffer_bytes(const GjJoin *join, GjFootprint needs)
{
	double lanes = join->kind == GJ_JOB_NEAREST ? 1 : LANES;
	double copies = gj_join_results_per_pair(join);
	double candidate = 8 + (join->kind == GJ_JOB_COUNTS ? 0 : copies * sizeof(GjMatch));

	return lanes * (needs.candidates * candidate + needs.lane_bytes) + needs.other_bytes;
}

static double
point_bytes(const GjJoin *join, GjChoice choice, double builds, double probes)
{
	bool nearest = join->kind == GJ_JOB_NEAREST;
	GjFootprint needs =
		gj_plan_method(choice.method)->footprint(join, builds, probes > 0 ? probes : builds);
	double image = image_bytes(join->format, choice) * needs.images;
	double row = (double) join->stride + image + ROW_BYTES + (join->grouped ? GROUP_BYTES : 0);
	double staging = fmin(fmax(builds, probes) * (double) join->stride, GJ_BUFFER_BYTES);
	double bytes = (builds + probes) * row + 2 * TILE_ROWS * image + staging + SMALL_BYTES +
				   buffer_bytes(join, needs);

	if (choice.projection != NULL)
		bytes += sizeof(float) * round_up(choice.projection->dims, 64) * choice.projection->axes;

	/* A kNN join takes as many probe rows at a time as fit in a quarter of what is left. */
	return nearest ? bytes * 1.25 + 4 * fmin((double) join->k, builds) * sizeof(GjNeighbor) : bytes;
}

double
gj_footprint(const GjJoin *join, GjChoice choice, double builds, double probes)
{
	/* Partitions of shapes are cut by weight, so one exceeds the mean by at most a row. */
	if (gj_join_has_shapes(join))
		return (1 + PROBE_SHARE) * builds * choice.weight.mean + LEAST_PROBE_BYTES +
			   (builds < (double) join->build.count ? choice.weight.most : 0);
	return point_bytes(join, choice, builds, probes);
}
