/*
 * estimates.c
 *		Draws the sample, and from it chooses the centre, scale and axis order of the images.
 *
 * Medians and quantiles stand in for means and ranges, so that outliers do not blunt the filter
 * for all other rows. radius.c and shares.c go on to compare pairs of the sample.
 */
#include "engine/plan/estimates.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/join/ids.h"

#define MAX_SIDE_ROWS 512
#define MAX_SIDE_VALUES (1 << 16)
#define MEDIAN_ROWS 127

typedef struct Spread
{
	double variance;
	int axis;
} Spread;

const char *
gj_sample_record(const GjJoin *join, const GjRows *rows, int64_t index)
{
	return gj_rows_record(rows, join->stride, (int64_t) (gj_id_hash(index) % rows->count));
}

static int
compare_doubles(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
		   (*(const double *) a < *(const double *) b);
}

void
gj_sort_doubles(double *values, int count)
{
	qsort(values, count, sizeof(double), compare_doubles);
}

/* Hoare's selection. It runs once for every axis, where sorting would show. */
double
gj_select_rank(double *values, int count, int rank)
{
	for (int low = 0, high = count - 1; low < high;)
	{
		double pivot = values[rank];
		int i = low;
		int j = high;

		while (i <= j)
		{
			double held;

			while (values[i] < pivot)
				i++;
			while (values[j] > pivot)
				j--;
			if (i > j)
				break;
			held = values[i];
			values[i++] = values[j];
			values[j--] = held;
		}
		low = j < rank ? i : low;
		high = rank < i ? j : high;
	}
	return values[rank];
}

/* Stores the sampled rows' points in sample->images, for make_images() to convert. */
static void
draw_points(const GjEstimates *estimates, GjSample *sample)
{
	const GjJoin *join = estimates->join;

	for (int row = 0; row < 2 * sample->side_rows; row++)
	{
		const char *record =
			gj_sample_record(join, row < sample->side_rows ? &join->probe : &join->build, row);
		GjPoint point = gj_point(join->format, gj_record_position(join->grouped, record));

		sample->groups[row] = gj_record_group(join->grouped, record);
		for (int axis = 0; axis < estimates->dims; axis++)
			sample->images[row * estimates->dims + axis] = gj_point_at(join->format, &point, axis);
	}
}

static void
choose_centre(GjEstimates *estimates, const GjSample *sample)
{
	int rows = 2 * sample->side_rows;
	int count = rows < MEDIAN_ROWS ? rows : MEDIAN_ROWS;
	double values[MEDIAN_ROWS] = {0};

	for (int axis = 0; axis < estimates->dims; axis++)
	{
		for (int i = 0; i < count; i++)
			values[i] = sample->images[i * rows / count * estimates->dims + axis];
		estimates->centre[axis] =
			estimates->norm == GJ_NORM_DOT ? 0 : gj_select_rank(values, count, count / 2);
	}
}

static void
choose_scale(GjEstimates *estimates, const GjSample *sample)
{
	double half_extents[2 * MAX_SIDE_ROWS];
	double typical = fmin(fabs(gj_outer_radius(estimates->join->format, estimates->join->eps)), 1);
	int count = 0;
	int exponent;

	for (int row = 0; row < 2 * sample->side_rows; row++)
	{
		double extent = 0;

		for (int axis = 0; axis < estimates->dims; axis++)
		{
			double offset = fabs(0.5 * sample->images[row * estimates->dims + axis] -
								 0.5 * estimates->centre[axis]);

			extent = offset > extent ? offset : extent;
		}
		if (extent > 0)
			half_extents[count++] = extent;
	}
	if (count > 0)
		typical = gj_select_rank(half_extents, count, (count - 1) * 9 / 10);

	/* Within these exponents, neither the scale nor its double leaves the normal numbers. */
	frexp(typical, &exponent);
	estimates->scale =
		ldexp(1, (int) fmax(-1020, fmin(GJ_TYPICAL_COORDINATE_LOG2 - 1 - exponent, 960)));
}

static int
compare_spreads(const void *a, const void *b)
{
	const Spread *first = a;
	const Spread *second = b;

	if (first->variance != second->variance)
		return first->variance > second->variance ? -1 : 1;
	return first->axis - second->axis;
}

/*
 * REORDER: sorts the axes by variance. Outliers are clamped, as they make no axis better to index.
 */
static void
order_axes(GjEstimates *estimates, const GjSample *sample, Spread *spreads)
{
	int rows = 2 * sample->side_rows;
	double total = 0;

	for (int axis = 0; axis < estimates->dims; axis++)
		spreads[axis] = (Spread){0, axis};
	for (int row = 0; row < rows; row++)
		for (int axis = 0; axis < estimates->dims; axis++)
		{
			double value =
				gj_image_at(sample->images[row * estimates->dims + axis], estimates->centre[axis],
							estimates->scale, GJ_TYPICAL_COORDINATE);

			spreads[axis].variance += value * value;
		}
	if (gj_join_uses(estimates->join, GJ_TECHNIQUE_REORDER))
		qsort(spreads, estimates->dims, sizeof(Spread), compare_spreads);
	for (int i = 0; i < estimates->dims; i++)
	{
		estimates->axes[i] = spreads[i].axis;
		total += spreads[i].variance;
	}
	estimates->length = sqrt(total / rows);
}

static void
make_images(const GjEstimates *estimates, GjSample *sample, double *point)
{
	for (int row = 0; row < 2 * sample->side_rows; row++)
	{
		double *image = &sample->images[(size_t) row * estimates->dims];

		memcpy(point, image, estimates->dims * sizeof(double));
		for (int i = 0; i < estimates->dims; i++)
			image[i] = gj_image_at(point[estimates->axes[i]], estimates->centre[estimates->axes[i]],
								   estimates->scale, GJ_WIDE_LIMIT);
	}
}

void
gj_sample_image(const GjEstimates *estimates, const char *record, double *image)
{
	const GjJoin *join = estimates->join;
	GjPoint point = gj_point(join->format, gj_record_position(join->grouped, record));

	for (int i = 0; i < estimates->dims; i++)
		image[i] =
			gj_image_at(gj_point_at(join->format, &point, estimates->axes[i]),
						estimates->centre[estimates->axes[i]], estimates->scale, GJ_WIDE_LIMIT);
}

double
gj_sample_distance(const GjEstimates *estimates, const double *a, const double *b)
{
	GjNorm norm = estimates->norm;
	double sum = 0;

	if (norm == GJ_NORM_L2 && estimates->dims > GJ_PARTIAL_SUMS)
		return sqrt(gj_sum(GJ_TERM_SQUARED_GAP, GJ_ELEMENT_F64, estimates->dims, a, b, 1, 1));
	for (int i = 0; i < estimates->dims; i++)
		sum = norm == GJ_NORM_DOT ? sum - a[i] * b[i] : gj_norm_add(norm, sum, fabs(a[i] - b[i]));
	return gj_norm_finish(norm, sum);
}

static bool
sample_points(GjRun *run, const GjJoin *join, double probes, GjEstimates *estimates)
{
	GjNorm norm = gj_space_norm(join->format.metric);
	int dims = norm == GJ_NORM_BITS ? 0 : gj_space_dims(join->format);
	double all_pairs = probes * (double) join->build.count;

	/* Sampling must cost little beside even the cheapest way to do the join. */
	double wanted = fmin(sqrt(all_pairs) / 32, fmin(MAX_SIDE_ROWS, MAX_SIDE_VALUES / (dims + 1.0)));
	GjSample sample = {.side_rows = (int) fmax(wanted, 16)};
	Spread *scratch = gj_run_alloc(run, dims * sizeof(Spread));

	assert(join->build.count > 0 && join->probe.count > 0);
	*estimates = (GjEstimates){
		.join = join,
		.norm = norm,
		.dims = dims,
		.axes = gj_run_alloc(run, dims * sizeof(int)),
		.centre = gj_run_alloc(run, dims * sizeof(double)),
		.scale = 1,
		.probes = probes,
		.pairs = join->symmetric ? all_pairs / 2 : all_pairs,
	};
	sample.images = gj_run_alloc(run, sizeof(double) * 2 * sample.side_rows * dims);
	sample.groups = gj_run_alloc(run, sizeof(int64_t) * 2 * sample.side_rows);
	if (gj_run_stopped(run))
		return false;

	draw_points(estimates, &sample);
	if (dims > 0)
	{
		choose_centre(estimates, &sample);
		choose_scale(estimates, &sample);
		order_axes(estimates, &sample, scratch);
		make_images(estimates, &sample, (double *) scratch);
	}
	gj_estimate_groups(estimates, &sample);
	if (gj_estimate_radius(run, estimates, &sample))
		gj_estimate_shares(run, estimates, &sample);

	gj_run_free(run, scratch);
	gj_run_free(run, sample.images);
	gj_run_free(run, sample.groups);
	return !gj_run_stopped(run);
}

bool
gj_sample_join(GjRun *run, const GjJoin *join, GjEstimates *estimates)
{
	double probes = fmax(join->expected_probe_rows, (double) join->probe.count);

	if (!gj_join_has_shapes(join))
		return sample_points(run, join, probes, estimates);

	/* Shapes are not sampled, and each row is taken to have one match. */
	*estimates = (GjEstimates){.join = join,
							   .probes = probes,
							   .k = join->kind == GJ_JOB_NEAREST ? (double) join->k : 1,
							   .pairs = fmax(probes, (double) join->build.count),
							   .matching = 1};
	return true;
}
