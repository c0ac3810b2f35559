/*
 * radius.c
 *		Finds a radius to plan for, where the join has no single eps.
 *
 * Around a row, the number of rows within a distance r grows about as r^D, with D the intrinsic
 * dimension. A sample shows the distance that holds a few of its rows, and the ratios among those
 * few give D by Hill's estimator. Together they give the distance that holds k rows of the whole.
 */
#include "engine/plan/estimates.h"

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
	int at;

	near->seen++;
	if (near->count == NEAREST && distance >= near->distances[NEAREST - 1])
		return;
	near->count += near->count < NEAREST;
	for (at = near->count - 1; at > 0 && near->distances[at - 1] > distance; at--)
		near->distances[at] = near->distances[at - 1];
	near->distances[at] = distance;
}

/*
 * Fills near[] with the sampled build rows nearest to each of the first sampled probe rows. Groups
 * are ignored if the sample holds too few rows of each, and are then taken to be spread alike.
 */
static void
find_neighborhoods(const GjEstimates *estimates, const GjSample *sample, int probes,
				   Neighborhood *near, double *image)
{
	const GjJoin *join = estimates->join;
	int builds =
		(int) fmin(fmin(MAX_BUILDS, fmax((double) join->build.count, estimates->probes) / 32 + 128),
				   fmax(MAX_VALUES / ((double) probes * estimates->dims), 4 * NEAREST));
	bool by_group = builds / estimates->groups > 2 * NEAREST;
	const char *records[MAX_PROBES];

	for (int row = 0; row < probes; row++)
		records[row] = gj_sample_record(join, &join->probe, row);
	for (int i = 0; i < builds && i < join->build.count; i++)
	{
		const char *record = builds >= join->build.count
								 ? gj_rows_record(&join->build, join->stride, i)
								 : gj_sample_record(join, &join->build, probes + i);

		gj_sample_image(estimates, record, image);
		for (int row = 0; row < probes; row++)
			if (record != records[row] &&
				(!by_group || gj_record_group(join->grouped, record) == sample->groups[row]))
				offer(&near[row],
					  gj_sample_distance(estimates, &sample->images[(size_t) row * estimates->dims],
										 image));
	}
}

static double
inverse_dimension(const GjEstimates *estimates, const Neighborhood *near, int probes)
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
	return fmin(fmax(sum / fmax(count, 1), 1.0 / estimates->dims), 1);
}

/* The eps that gives about this radius, which is in the images' units. */
static double
eps_of(const GjEstimates *estimates, double radius)
{
	GjMetric metric = estimates->join->format.metric;
	double gap = radius / estimates->scale;

	if (gj_metric_on_globe(metric))
		return 2 * asin(fmin(gap / 2, 1)) * gj_radian(metric);
	return gj_metric_is(metric, GJ_BY_DIRECTION) ? gap * gap / 2
		   : estimates->norm == GJ_NORM_DOT      ? gap / estimates->scale
												 : gap;
}

static bool
estimate_nearest(GjRun *run, GjEstimates *estimates, const GjSample *sample)
{
	int probes =
		(int) fmin(fmin(sample->side_rows, MAX_PROBES), fmax(4096 / (double) estimates->dims, 16));
	double *image = gj_run_alloc(run, estimates->dims * sizeof(double));
	Neighborhood near[MAX_PROBES] = {0};
	double radii[MAX_PROBES];
	double exponent;
	int count = 0;

	/* The number of rows within a radius varies by about its square root. */
	double ample = estimates->k + 2 * sqrt(estimates->k) + 2;

	if (image == NULL)
		return false;
	find_neighborhoods(estimates, sample, probes, near, image);
	gj_run_free(run, image);
	exponent = estimates->norm == GJ_NORM_DOT ? 0 : inverse_dimension(estimates, near, probes);
	for (const Neighborhood *row = near; row < near + probes; row++)
		if (row->count > 0)
		{
			double rank = estimates->k * row->seen / estimates->group_rows;
			int known =
				estimates->norm == GJ_NORM_DOT ? (int) fmin(ceil(rank), row->count) : row->count;

			radii[count++] = row->distances[known - 1] * pow(rank / known, exponent);
		}
	if (count == 0)
		return true;
	estimates->radius = fmin(estimates->radius, gj_select_rank(radii, count, count / 2));
	estimates->eps =
		fmin(estimates->eps, eps_of(estimates, gj_select_rank(radii, count, count * 9 / 10) *
												   pow(ample / estimates->k, exponent)));
	return true;
}

/* One eps for rows with their own. It is above their median, as wide radii dominate the cost. */
static double
typical_row_eps(const GjJoin *join, const GjSample *sample)
{
	int count = (int) fmin(sample->side_rows, MAX_PROBES);
	double values[MAX_PROBES];

	for (int row = 0; row < count; row++)
		values[row] = gj_record_eps(join, gj_sample_record(join, &join->probe, row));
	return fmax(gj_select_rank(values, count, count * 2 / 3),
				gj_metrics[join->format.metric].negative_eps ? -INFINITY : 0);
}

bool
gj_estimate_radius(GjRun *run, GjEstimates *estimates, const GjSample *sample)
{
	const GjJoin *join = estimates->join;

	estimates->eps = join->radius_offset != 0 ? typical_row_eps(join, sample) : join->eps;
	estimates->radius = gj_image_radius(join->format, estimates->eps, estimates->scale);
	return join->kind != GJ_JOB_NEAREST || estimates->norm == GJ_NORM_BITS ||
		   estimate_nearest(run, estimates, sample);
}
