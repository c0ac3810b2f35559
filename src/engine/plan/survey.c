/*
 * survey.c
 *		Draws the sample, and from it chooses the frame of the images.
 *
 * Medians and quantiles stand in for means and ranges, so that outliers do not blunt the filter
 * for all other rows. radius.c and shares.c go on to compare pairs of the sample.
 */
#include "engine/plan/survey.h"

#include <stdlib.h>

#include "engine/ids.h"

#define MAX_SIDE_ROWS 512
#define MAX_SIDE_VALUES (1 << 16)
#define MEDIAN_ROWS 127

/*
 * Nine rows in ten get images with no coordinate above this. In halves, that leaves a factor of
 * 250 above before rows are clamped, and of four million below before they lose digits.
 */
#define TYPICAL_COORDINATE_LOG2 8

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

/* Leaves points where the images will be. */
static void
draw_points(const GjSurvey *survey, GjSample *sample)
{
	const GjJoin *join = survey->join;

	for (int row = 0; row < 2 * sample->side_rows; row++)
	{
		const char *record =
			gj_sample_record(join, row < sample->side_rows ? &join->probe : &join->build, row);
		GjPoint point = gj_point(join->shape, gj_record_position(join->grouped, record));

		sample->groups[row] = gj_record_group(join->grouped, record);
		for (int axis = 0; axis < survey->dims; axis++)
			sample->images[row * survey->dims + axis] = gj_point_at(join->shape, &point, axis);
	}
}

static void
choose_centre(GjSurvey *survey, const GjSample *sample)
{
	int rows = 2 * sample->side_rows;
	int count = rows < MEDIAN_ROWS ? rows : MEDIAN_ROWS;
	double values[MEDIAN_ROWS] = {0};

	for (int axis = 0; axis < survey->dims; axis++)
	{
		for (int i = 0; i < count; i++)
			values[i] = sample->images[i * rows / count * survey->dims + axis];
		survey->centre[axis] =
			survey->norm == GJ_NORM_DOT ? 0 : gj_select_rank(values, count, count / 2);
	}
}

static void
choose_scale(GjSurvey *survey, const GjSample *sample)
{
	double half_extents[2 * MAX_SIDE_ROWS];
	double typical = fmin(fabs(gj_outer_radius(survey->join->shape, survey->join->eps)), 1);
	int count = 0;
	int exponent;

	for (int row = 0; row < 2 * sample->side_rows; row++)
	{
		double extent = 0;

		for (int axis = 0; axis < survey->dims; axis++)
		{
			double offset =
				fabs(0.5 * sample->images[row * survey->dims + axis] - 0.5 * survey->centre[axis]);

			extent = offset > extent ? offset : extent;
		}
		if (extent > 0)
			half_extents[count++] = extent;
	}
	if (count > 0)
		typical = gj_select_rank(half_extents, count, (count - 1) * 9 / 10);

	/* Within these exponents, neither the scale nor its double leaves the normal numbers. */
	frexp(typical, &exponent);
	survey->scale = ldexp(1, (int) fmax(-1020, fmin(TYPICAL_COORDINATE_LOG2 - 1 - exponent, 960)));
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

/* REORDER. A far row counts as a moderately far one, as it makes no axis better to index. */
static void
order_axes(GjSurvey *survey, const GjSample *sample, Spread *spreads)
{
	int rows = 2 * sample->side_rows;
	double total = 0;

	for (int axis = 0; axis < survey->dims; axis++)
		spreads[axis] = (Spread){0, axis};
	for (int row = 0; row < rows; row++)
		for (int axis = 0; axis < survey->dims; axis++)
		{
			double value =
				gj_image_at(sample->images[row * survey->dims + axis], survey->centre[axis],
							survey->scale, 1 << TYPICAL_COORDINATE_LOG2);

			spreads[axis].variance += value * value;
		}
	if (gj_join_uses(survey->join, GJ_TECHNIQUE_REORDER))
		qsort(spreads, survey->dims, sizeof(Spread), compare_spreads);
	for (int i = 0; i < survey->dims; i++)
	{
		survey->axes[i] = spreads[i].axis;
		total += spreads[i].variance;
	}
	survey->length = sqrt(total / rows);
}

static void
make_images(const GjSurvey *survey, GjSample *sample, double *point)
{
	for (int row = 0; row < 2 * sample->side_rows; row++)
	{
		double *image = &sample->images[(size_t) row * survey->dims];

		memcpy(point, image, survey->dims * sizeof(double));
		for (int i = 0; i < survey->dims; i++)
			image[i] = gj_image_at(point[survey->axes[i]], survey->centre[survey->axes[i]],
								   survey->scale, GJ_WIDE_LIMIT);
	}
}

void
gj_survey_image(const GjSurvey *survey, const char *record, double *image)
{
	const GjJoin *join = survey->join;
	GjPoint point = gj_point(join->shape, gj_record_position(join->grouped, record));

	for (int i = 0; i < survey->dims; i++)
		image[i] = gj_image_at(gj_point_at(join->shape, &point, survey->axes[i]),
							   survey->centre[survey->axes[i]], survey->scale, GJ_WIDE_LIMIT);
}

GJ_INLINE double
distance_as(GjNorm norm, int dims, const double *a, const double *b)
{
	double sum = 0;

	for (int i = 0; i < dims; i++)
		sum = norm == GJ_NORM_DOT ? sum - a[i] * b[i] : gj_norm_add(norm, sum, fabs(a[i] - b[i]));
	return gj_norm_finish(norm, sum);
}

double
gj_survey_distance(const GjSurvey *survey, const double *a, const double *b)
{
	if (survey->norm == GJ_NORM_L2 && survey->dims > GJ_PARTIAL_SUMS)
		return sqrt(gj_sum(GJ_TERM_SQUARED_GAP, GJ_ELEMENT_F64, survey->dims, a, b, 1, 1));
	return distance_as(survey->norm, survey->dims, a, b);
}

bool
gj_survey(GjRun *run, const GjJoin *join, GjSurvey *survey)
{
	GjNorm norm = gj_space_norm(join->shape.metric);
	int dims = norm == GJ_NORM_BITS ? 0 : gj_space_dims(join->shape);
	double probes = join->expected_probe_rows > 0
						? fmax(join->expected_probe_rows, (double) join->probe.count)
						: (double) join->probe.count;
	double all_pairs = probes * (double) join->build.count;

	/* Small enough to be a small part of the cheapest way to do the join. */
	double wanted = fmin(sqrt(all_pairs) / 32, fmin(MAX_SIDE_ROWS, MAX_SIDE_VALUES / (dims + 1.0)));
	GjSample sample = {.side_rows = (int) fmax(wanted, 16)};
	Spread *scratch = gj_run_alloc(run, dims * sizeof(Spread));

	*survey = (GjSurvey){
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

	draw_points(survey, &sample);
	if (dims > 0)
	{
		choose_centre(survey, &sample);
		choose_scale(survey, &sample);
		order_axes(survey, &sample, scratch);
		make_images(survey, &sample, (double *) scratch);
	}
	gj_survey_groups(survey, &sample);
	if (gj_survey_radius(run, survey, &sample))
		gj_survey_shares(run, survey, &sample);

	gj_run_free(run, scratch);
	gj_run_free(run, sample.images);
	gj_run_free(run, sample.groups);
	return !gj_run_stopped(run);
}
