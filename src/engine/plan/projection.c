/*
 * projection.c
 *		Decides from a sample whether a CPU scan should filter on a few directions, and on how many.
 *
 * One sample gives the directions. Pairs of another show what each number of them would let
 * through, since the first would flatter them.
 */
#include "engine/bounds/matrix.h"
#include "engine/plan/method.h"
#include "engine/plan/principal_axes.h"
#include "engine/runtime/run_control.h"

#define MOST_AXES 128
#define MOST_STAGES (MOST_AXES / GJ_PROJECTION_STEP)
#define LEAST_SHRINKING 3 /* of the dimensions */

#define LEAST_FITTED_ROWS 512
#define MOST_FITTED_ROWS 4096
#define MOST_FITTED_VALUES (1 << 21)
#define TESTED_ROWS 384 /* of each side */

/* With fewer of those pairs in one group, the sample cannot rule out a flood of rechecks. */
#define LEAST_TESTED_PAIRS 2000

/* Planning may take this share of the join's time. */
#define PLANNING_SHARE 0.1
#define FITTING_SHARE 0.01 /* for a larger sample than the least */

/* A projection trades filtering for rechecks, whose rates vary from one CPU to the next. */
#define WORTHWHILE_SHARE 0.8

/* Nanoseconds of one thread. */
#define MULTIPLICATION 0.04
#define PROJECTED_VALUE 1.5 /* to make the image that is projected */
#define TESTED_PAIR 30.0

/* The filter goes on to a stage if any of about so many pairs is left. */
#define BLOCK_PAIRS 256
#define TESTED_BLOCKS 16 /* of the scan without a projection */

/* An image's coordinates are mostly under this (estimates.c). Outliers must not steer the axes. */
#define FITTED_LIMIT 512.0

typedef struct Trial
{
	GjRun *run; /* holds the samples */
	const GjEstimates *estimates;
	GjProjection projection;
	double passing[MOST_STAGES]; /* the share of pairs that are left after each stage */
	double plain_axes;           /* after how many of an image's own axes a block is ruled out */
} Trial;

/* The images of count sampled rows, from index first on. NULL if the run has stopped. */
static float *
sample_images(const Trial *trial, const GjRows *rows, int first, int count, double limit)
{
	const GjEstimates *estimates = trial->estimates;
	const GjJoin *join = estimates->join;
	float *images = gj_run_alloc(trial->run, sizeof(float) * count * estimates->dims);

	for (int row = 0; images != NULL && row < count; row++)
	{
		const char *record = gj_sample_record(join, rows, first + row);
		GjPoint point = gj_point(join->format, gj_record_position(join->grouped, record));

		gj_float_image(join->format, &point, estimates->centre, estimates->scale, limit,
					   images + (size_t) row * estimates->dims);
	}
	return images;
}

static int
fitted_rows(const GjEstimates *estimates, int axes, double nanoseconds)
{
	int rows = LEAST_FITTED_ROWS;

	while (rows < MOST_FITTED_ROWS && 2 * rows * estimates->dims <= MOST_FITTED_VALUES &&
		   gj_principal_axes_work(2 * rows, estimates->dims, axes) * MULTIPLICATION <
			   FITTING_SHARE * nanoseconds)
		rows *= 2;
	return rows;
}

static bool
fit(Trial *trial, int rows, float *matrix)
{
	GjProjection *projection = &trial->projection;
	const float *images =
		sample_images(trial, &trial->estimates->join->build, 2 * TESTED_ROWS, rows, FITTED_LIMIT);

	if (images == NULL ||
		!gj_principal_axes(trial->run, images, rows, projection->dims, projection->axes, matrix))
		return false;
	projection->matrix = matrix;
	projection->stretch = gj_stretch_of(matrix, projection->dims, projection->axes);
	return true;
}

/* How many stages leave two projections within a radius. */
static int
stages_passed(const float *a, const float *b, int axes, double radius)
{
	double sum = 0;

	for (int axis = 0; axis < axes; axis += GJ_PROJECTION_STEP)
		if ((sum += gj_sum(GJ_TERM_SQUARED_GAP, GJ_ELEMENT_F32, GJ_PROJECTION_STEP, a + axis,
						   b + axis, 1, 1)) > radius * radius)
			return axis / GJ_PROJECTION_STEP;
	return axes / GJ_PROJECTION_STEP;
}

static double
tested_radius(const GjEstimates *estimates, int row)
{
	const GjJoin *join = estimates->join;
	double eps = gj_record_eps(join, gj_sample_record(join, &join->probe, row));

	return gj_image_radius(join->format, fmax(eps, 0), estimates->scale);
}

static bool
in_one_group(const GjJoin *join, int row, int other)
{
	return !join->grouped ||
		   gj_record_group(true, gj_sample_record(join, &join->build, TESTED_ROWS + other)) ==
			   gj_record_group(true, gj_sample_record(join, &join->probe, row));
}

/* How many of its own axes, in whole stages, a tested probe row needs to rule out a block. */
static int
plain_axes(const GjEstimates *estimates, int row, const float *image, const float *builds)
{
	double radius = tested_radius(estimates, row);
	int most = GJ_PROJECTION_STEP;

	if (!gj_join_uses(estimates->join, GJ_TECHNIQUE_SHORTC))
		return estimates->dims;
	for (int other = 0; other < BLOCK_PAIRS; other++, builds += estimates->dims)
	{
		double sum = 0;
		int count = 0;

		if (!in_one_group(estimates->join, row, other))
			continue;
		for (; count < estimates->dims && sum <= radius * radius; count++)
		{
			double gap = image[estimates->axes[count]] - builds[estimates->axes[count]];

			sum += gap * gap;
		}
		most = count > most ? count : most;
	}
	return (most + GJ_PROJECTION_STEP - 1) / GJ_PROJECTION_STEP * GJ_PROJECTION_STEP;
}

/* Adds the pairs of one tested probe row to passing[], and returns their number. */
static int
test_row(Trial *trial, int row, const float *image, const float *projected, const float *builds)
{
	const GjProjection *projection = &trial->projection;
	double radius = gj_projected_radius(projection, tested_radius(trial->estimates, row),
										gj_float_length(image, projection->dims));
	int pairs = 0;

	for (int other = 0; other < TESTED_ROWS; other++, builds += projection->axes)
	{
		if (!in_one_group(trial->estimates->join, row, other))
			continue;
		pairs++;
		for (int stage = stages_passed(projected, builds, projection->axes, radius); stage-- > 0;)
			trial->passing[stage]++;
	}
	return pairs;
}

/* Sets passing[] and plain_axes. Returns false if it cannot be told. */
static bool
test(Trial *trial)
{
	const GjJoin *join = trial->estimates->join;
	const GjProjection *projection = &trial->projection;
	size_t values = (size_t) TESTED_ROWS * projection->axes;
	const float *probes = sample_images(trial, &join->probe, 0, TESTED_ROWS, GJ_WIDE_LIMIT);
	const float *builds =
		sample_images(trial, &join->build, TESTED_ROWS, TESTED_ROWS, GJ_WIDE_LIMIT);
	float *projected = gj_run_alloc(trial->run, 2 * values * sizeof(float));
	int pairs = 0;

	if (probes == NULL || builds == NULL || projected == NULL)
		return false;
	gj_multiply(probes, projection->matrix, TESTED_ROWS, projection->dims, projection->axes,
				projected);
	gj_multiply(builds, projection->matrix, TESTED_ROWS, projection->dims, projection->axes,
				projected + values);
	for (size_t row = 0; row < TESTED_ROWS; row++)
		pairs += test_row(trial, (int) row, probes + row * projection->dims,
						  projected + row * projection->axes, projected + values);
	for (int stage = 0; stage < MOST_STAGES; stage++)
		trial->passing[stage] = (trial->passing[stage] + 0.5) / (pairs + 1);
	for (size_t row = 0; row < TESTED_BLOCKS; row++)
		trial->plain_axes +=
			plain_axes(trial->estimates, (int) row, probes + row * projection->dims, builds) /
			(double) TESTED_BLOCKS;
	return pairs >= LEAST_TESTED_PAIRS;
}

/* The nanoseconds of one thread to project a row. */
static double
projecting(const GjEstimates *estimates, int axes)
{
	return estimates->dims * (PROJECTED_VALUE + MULTIPLICATION * axes);
}

static double
seconds_with(const Trial *trial, int stages)
{
	const GjEstimates *estimates = trial->estimates;
	double rows = (double) estimates->join->build.count + gj_other_probes(estimates);
	double filtered = GJ_PROJECTION_STEP;

	for (int stage = 1; stage < stages; stage++)
		filtered += GJ_PROJECTION_STEP * (1 - pow(1 - trial->passing[stage - 1], BLOCK_PAIRS));
	return (rows * projecting(estimates, stages * GJ_PROJECTION_STEP) +
			estimates->pairs * gj_cpu_product_rate(filtered) +
			gj_cpu_rechecking(estimates, estimates->pairs * trial->passing[stages - 1])) *
		   1e-9 / estimates->join->threads;
}

/* A choice's own figure charges for every axis, though a scan mostly stops early. */
static double
seconds_without(const Trial *trial, GjChoice choice)
{
	const GjEstimates *estimates = trial->estimates;
	double filtering = estimates->pairs * gj_cpu_product_rate(trial->plain_axes);

	return fmin(choice.seconds, filtering * 1e-9 / estimates->join->threads);
}

/* Makes the choice a scan of the trial's first axes, which stretch no more than all of them. */
static void
adopt(GjRun *run, const Trial *trial, int stages, GjChoice *choice)
{
	const GjProjection *all = &trial->projection;
	size_t axes = (size_t) stages * GJ_PROJECTION_STEP;
	GjProjection *kept = gj_run_alloc(run, sizeof(GjProjection) + sizeof(float) * all->dims * axes);
	float *matrix;

	if (kept == NULL)
		return;
	matrix = (float *) (kept + 1);
	for (size_t i = 0; i < (size_t) all->dims; i++)
		memcpy(matrix + i * axes, all->matrix + i * all->axes, sizeof(float) * axes);
	*kept = (GjProjection){all->dims, (int) axes, matrix, all->stretch};
	*choice = (GjChoice){GJ_DEVICE_CPU,
						 GJ_METHOD_SCAN,
						 GJ_FILTER_PRODUCT,
						 .seconds = seconds_with(trial, stages),
						 .build_seconds = choice->build_seconds,
						 .projection = kept};
}

static bool
may_pay(const GjEstimates *estimates, int axes, GjChoice choice)
{
	const GjJoin *join = estimates->join;
	double planning =
		gj_principal_axes_work(LEAST_FITTED_ROWS, estimates->dims, axes) * MULTIPLICATION +
		TESTED_ROWS * (TESTED_ROWS * TESTED_PAIR + 2 * projecting(estimates, axes));

	/* Where the choice has passed over products, floats are too blunt for them. */
	return axes > 0 && estimates->norm == GJ_NORM_L2 && join->kind != GJ_JOB_NEAREST &&
		   choice.filter == GJ_FILTER_PRODUCT && gj_join_uses(join, GJ_TECHNIQUE_PROJECTION) &&
		   planning * 1e-9 < PLANNING_SHARE * choice.seconds;
}

void
gj_plan_projection(GjRun *run, const GjEstimates *estimates, GjChoice *choice)
{
	int stages =
		(int) fmin(estimates->dims / (double) LEAST_SHRINKING, MOST_AXES) / GJ_PROJECTION_STEP;
	int axes = stages * GJ_PROJECTION_STEP;
	Trial trial = {.estimates = estimates, .projection = {estimates->dims, axes}};
	float *matrix;
	int best = 1;

	if (!may_pay(estimates, axes, *choice) ||
		(trial.run = gj_run_branch(run, GJ_BRANCH_STEP)) == NULL)
		return;
	matrix = gj_run_alloc(trial.run, sizeof(float) * estimates->dims * axes);
	if (matrix != NULL &&
		fit(&trial, fitted_rows(estimates, axes, choice->seconds * 1e9), matrix) && test(&trial))
	{
		for (int each = 2; each <= stages; each++)
			best = seconds_with(&trial, each) < seconds_with(&trial, best) ? each : best;
		if (seconds_with(&trial, best) < WORTHWHILE_SHARE * seconds_without(&trial, *choice))
			adopt(run, &trial, best, choice);
	}
	gj_run_destroy(trial.run);
}
