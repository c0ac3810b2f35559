/*
 * radius.c
 *		Finds a radius to plan for, where the join has no single eps.
 *
 * Around a row, the number of rows within a distance r grows about as r^D, with D the intrinsic
 * dimension. A sample shows the distance that holds a few of its rows, and the ratios among those
 * few give D by Hill's estimator. Together they give the distance that holds k rows of the whole.
 */
#include "engine/plan/survey.h"

#define MAX_PROBES 64
#define MAX_BUILDS 4096
#define MAX_VALUES (1 << 20)
#define NEAREST 12

/* The nearest of the sampled build rows. */
typedef struct Neighborhood
{
	double distances[NEAREST]; /* ascending */
	int count;
	int seen;
} Neighborhood;

static void
offer(Neighborhood *near, double distance)
{
	int place;

	near->seen++;
	if (near->count == NEAREST && distance >= near->distances[NEAREST - 1])
		return;
	near->count += near->count < NEAREST;
	for (place = near->count - 1; place > 0 && near->distances[place - 1] > distance; place--)
		near->distances[place] = near->distances[place - 1];
	near->distances[place] = distance;
}

/* With many groups the sample holds too few of each, and they are taken to be spread alike. */
static void
find_neighborhoods(const GjSurvey *survey, const GjSample *sample, int probes, Neighborhood *near,
				   double *image)
{
	const GjJoin *join = survey->join;
	int builds =
		(int) fmin(fmin(MAX_BUILDS, fmax((double) join->build.count, survey->probes) / 32 + 128),
				   fmax(MAX_VALUES / ((double) probes * survey->dims), 4 * NEAREST));
	bool by_group = builds / survey->groups > 2 * NEAREST;
	const char *records[MAX_PROBES];

	for (int row = 0; row < probes; row++)
		records[row] = gj_sample_record(join, &join->probe, row);
	for (int i = 0; i < builds && i < join->build.count; i++)
	{
		const char *record = builds >= join->build.count
								 ? gj_rows_record(&join->build, join->stride, i)
								 : gj_sample_record(join, &join->build, probes + i);

		gj_survey_image(survey, record, image);
		for (int row = 0; row < probes; row++)
			if (record != records[row] &&
				(!by_group || gj_record_group(join->grouped, record) == sample->groups[row]))
				offer(&near[row], gj_survey_distance(
									  survey, &sample->images[(size_t) row * survey->dims], image));
	}
}

static double
inverse_dimension(const GjSurvey *survey, const Neighborhood *near, int probes)
{
	double sum = 0;
	int count = 0;

	for (int row = 0; row < probes; row++)
		for (int i = 0; i + 1 < near[row].count; i++)
			if (near[row].distances[i] > 0)
			{
				sum += log(near[row].distances[near[row].count - 1] / near[row].distances[i]);
				count++;
			}
	return fmin(fmax(sum / fmax(count, 1), 1.0 / survey->dims), 1);
}

/* The eps whose radius is about this, in the images' units. */
static double
eps_of(const GjSurvey *survey, double radius)
{
	GjMetric metric = survey->join->shape.metric;
	double gap = radius / survey->scale;

	if (gj_metric_on_sphere(metric))
		return 2 * asin(fmin(gap / 2, 1)) * gj_sphere_unit(metric);
	return metric == GJ_METRIC_COSINE          ? gap * gap / 2
		   : metric == GJ_METRIC_INNER_PRODUCT ? gap / survey->scale
											   : gap;
}

static bool
survey_nearest(GjRun *run, GjSurvey *survey, const GjSample *sample)
{
	int probes =
		(int) fmin(fmin(sample->side_rows, MAX_PROBES), fmax(4096 / (double) survey->dims, 16));
	double *image = gj_run_alloc(run, survey->dims * sizeof(double));
	Neighborhood near[MAX_PROBES] = {0};
	double radii[MAX_PROBES];
	double exponent;
	int count = 0;

	/* The number of rows within a radius varies by about its square root. */
	double ample = survey->k + 2 * sqrt(survey->k) + 2;

	if (image == NULL)
		return false;
	find_neighborhoods(survey, sample, probes, near, image);
	gj_run_free(run, image);
	exponent = survey->norm == GJ_NORM_DOT ? 0 : inverse_dimension(survey, near, probes);
	for (const Neighborhood *row = near; row < near + probes; row++)
		if (row->count > 0)
		{
			double rank = survey->k * row->seen / survey->group_rows;
			int known =
				survey->norm == GJ_NORM_DOT ? (int) fmin(ceil(rank), row->count) : row->count;

			radii[count++] = row->distances[known - 1] * pow(rank / known, exponent);
		}
	if (count == 0)
		return true;
	survey->radius = fmin(survey->radius, gj_select_rank(radii, count, count / 2));
	survey->eps = fmin(survey->eps, eps_of(survey, gj_select_rank(radii, count, count * 9 / 10) *
													   pow(ample / survey->k, exponent)));
	return true;
}

/* The mean cost of a row is nearer to that of a wide row than to that of the median. */
static double
typical_row_eps(const GjJoin *join, const GjSample *sample)
{
	int count = (int) fmin(sample->side_rows, MAX_PROBES);
	double values[MAX_PROBES];

	for (int row = 0; row < count; row++)
		values[row] = gj_record_eps(join, gj_sample_record(join, &join->probe, row));
	return fmax(gj_select_rank(values, count, count * 2 / 3),
				gj_metrics[join->shape.metric].negative_eps ? -INFINITY : 0);
}

bool
gj_survey_radius(GjRun *run, GjSurvey *survey, const GjSample *sample)
{
	const GjJoin *join = survey->join;

	survey->eps = join->radius_offset != 0 ? typical_row_eps(join, sample) : join->eps;
	survey->radius = gj_image_radius(join->shape, survey->eps, survey->scale);
	return join->kind != GJ_JOB_NEAREST || survey->norm == GJ_NORM_BITS ||
		   survey_nearest(run, survey, sample);
}
