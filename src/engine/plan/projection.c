/*
 * projection.c
 *		Decides whether a CPU scan should filter on a few directions, and on how many.
 */
#include "engine/plan/method.h"
#include "engine/plan/trial.h"

/* More would take a CPU too long to project. */
#define MOST_AXES 128

/* A projection trades filtering for rechecks, whose rates vary from one CPU to the next. */
#define WORTHWHILE_SHARE 0.8

/* The filter goes on to a stage if any of about so many pairs is left. */
#define BLOCK_PAIRS 256
#define TESTED_BLOCKS 16 /* of the scan without a projection */

/* How many of its own axes, in whole stages, a tested probe row needs to rule out a block. */
static int
plain_axes(const GjAxesTrial *trial, int row)
{
	const GjEstimates *estimates = trial->estimates;
	const float *image = trial->images + (size_t) row * estimates->dims;
	const float *builds = trial->images + (size_t) GJ_TRIAL_ROWS * estimates->dims;
	double radius = gj_trial_radius(trial, row);
	int most = GJ_PROJECTION_STEP;

	if (!gj_join_uses(estimates->join, GJ_TECHNIQUE_SHORTC) || estimates->norm == GJ_NORM_DOT)
		return estimates->dims;
	for (int other = 0; other < BLOCK_PAIRS; other++, builds += estimates->dims)
	{
		double sum = 0;
		int count = 0;

		if (!gj_trial_in_one_group(trial, row, other))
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

static double
seconds_with(const GjAxesTrial *trial, int stages)
{
	const GjEstimates *estimates = trial->estimates;
	double rows = (double) estimates->join->build.count + gj_other_probes(estimates);
	double filtered = GJ_PROJECTION_STEP;

	for (int stage = 1; stage < stages; stage++)
		filtered += GJ_PROJECTION_STEP * (1 - pow(1 - trial->passing[stage - 1], BLOCK_PAIRS));
	return (rows * gj_projecting(estimates, stages * GJ_PROJECTION_STEP) +
			estimates->pairs * gj_cpu_product_rate(filtered) +
			gj_cpu_rechecking(estimates, estimates->pairs * trial->passing[stages - 1])) *
		   1e-9 / estimates->join->threads;
}

/* A choice's own figure charges for every axis, though a scan mostly stops early. */
static double
seconds_without(const GjAxesTrial *trial, GjChoice choice)
{
	const GjEstimates *estimates = trial->estimates;
	double axes = 0;

	for (int row = 0; row < TESTED_BLOCKS; row++)
		axes += plain_axes(trial, row) / (double) TESTED_BLOCKS;
	return fmin(choice.seconds,
				estimates->pairs * gj_cpu_product_rate(axes) * 1e-9 / estimates->join->threads);
}

/* The fastest number of stages, or 0. */
static int
choose_stages(GjAxesTrial *trial, GjChoice choice)
{
	bool told = gj_trial_count(trial, 0);
	int best = 1;

	for (int each = 2; each * GJ_PROJECTION_STEP <= trial->projection.axes; each++)
		best = seconds_with(trial, each) < seconds_with(trial, best) ? each : best;
	if (!gj_join_uses(trial->estimates->join, GJ_TECHNIQUE_WEIGHING))
		return best;
	return told && seconds_with(trial, best) < WORTHWHILE_SHARE * seconds_without(trial, choice)
			   ? best
			   : 0;
}

void
gj_plan_projection(GjRun *run, const GjEstimates *estimates, GjChoice *choice)
{
	int axes = gj_trial_axes(estimates, MOST_AXES, choice->seconds);
	GjAxesTrial trial;
	int stages;

	/* Where the choice has passed over products, floats are too blunt for them. */
	if (choice->filter != GJ_FILTER_PRODUCT || axes == 0)
		return;
	if (gj_trial_begin(run, estimates, &trial) && gj_trial_project(&trial, axes, choice->seconds) &&
		(stages = choose_stages(&trial, *choice)) > 0)
		*choice = (GjChoice){GJ_DEVICE_CPU,
							 GJ_METHOD_SCAN,
							 GJ_FILTER_PRODUCT,
							 .seconds = seconds_with(&trial, stages),
							 .build_seconds = choice->build_seconds,
							 .projection = gj_trial_keep(run, &trial, stages)};
	gj_trial_end(&trial);
}
