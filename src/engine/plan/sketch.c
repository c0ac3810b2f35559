/*
 * sketch.c
 *		Decides whether a GPU scan should have a first pass in bytes, and of which axes.
 *
 * A wrong decision costs little: the scan gives up a pass that lets through more than it is worth.
 */
#include "engine/plan/method.h"
#include "engine/plan/trial.h"

/* With fewer dimensions, looking at the products takes longer than making them. */
#define LEAST_DIMS 65

/* The pass must save this long, in nanoseconds, to pay for its planning and its launches. */
#define LEAST_SAVING 4e6

#define UNCLAMPED_ROWS (2 * GJ_TRIAL_ROWS * 9 / 10)

/* Longer sketches are padded to a multiple of this, as are all projections while they are made. */
#define WIDE_STEP 128

/* Rounding to integers moves a value by about 1 / sqrt(12). */
#define ROUNDING 0.289

/* A kNN join lets through about so many pairs for each row: fixed, and for each of k. */
#define NEAREST_PAIRS 150.0
#define PAIRS_PER_NEIGHBOR 6.0

/* Nanoseconds. */
#define PROJECTING 1.1e-4 /* for each dimension and axis of a row */
static const GjRate sketch_rate = {0.1, 0.0015};
static const GjRate sieve_rate = {0.15, 0.0007};

/* One way to sketch. */
typedef struct Option
{
	int stages;    /* of the projection, or 0 for all of an image's own axes */
	double scale;  /* for images */
	double worth;  /* GjSketch.worth */
	double saving; /* nanoseconds */
} Option;

static int
axes_of(const GjEstimates *estimates, int stages)
{
	return stages > 0 ? stages * GJ_PROJECTION_STEP : estimates->dims;
}

/* Tensor cores multiply two bytes in the time of one half. */
static Option
weigh(const GjEstimates *estimates, int stages, double passing)
{
	double rows = (double) estimates->join->build.count + gj_other_probes(estimates);
	double axes = axes_of(estimates, stages);
	double padded = ceil(axes / WIDE_STEP) * WIDE_STEP;
	double making =
		gj_rate_at(sketch_rate, estimates->dims) * gj_gpu_slowdown(GJ_GPU_BYTES) +
		(stages > 0 ? PROJECTING * estimates->dims * padded : 0) * gj_gpu_slowdown(GJ_GPU_FLOATS);
	double saved = gj_gpu_product_rate(estimates->dims) -
				   gj_gpu_product_rate((axes > WIDE_STEP ? padded : axes) / 2);
	double sieving = gj_rate_at(sieve_rate, estimates->dims) * gj_gpu_slowdown(GJ_GPU_BYTES);

	return (Option){stages, 0, saved / sieving,
					estimates->pairs * (saved - passing * sieving) - rows * making};
}

/* The scale that fits most tested rows into bytes. Outliers must not leave those without digits. */
static double
scale_for(const float *values, int axes)
{
	double extents[2 * GJ_TRIAL_ROWS] = {0};

	for (int row = 0; row < 2 * GJ_TRIAL_ROWS; row++)
		for (int axis = 0; axis < axes; axis++, values++)
			extents[row] = fabsf(*values) > extents[row] ? fabsf(*values) : extents[row];
	return GJ_SKETCH_LIMIT / fmax(gj_select_rank(extents, 2 * GJ_TRIAL_ROWS, UNCLAMPED_ROWS), 1);
}

/* The best number of stages, if that is better than best. */
static Option
try_projections(GjAxesTrial *trial, double seconds, Option best)
{
	const GjEstimates *estimates = trial->estimates;
	bool weighing = gj_join_uses(estimates->join, GJ_TECHNIQUE_WEIGHING);
	int axes = gj_trial_axes(estimates, GJ_MAX_PROJECTED_AXES, seconds);
	double scale;

	if (axes == 0 || !gj_trial_project(trial, axes, seconds))
		return best;
	scale = scale_for(trial->projected, trial->projection.axes);
	if (!gj_trial_count(trial, ROUNDING / scale) && weighing)
		return best;
	for (int stages = 1; stages * GJ_PROJECTION_STEP <= trial->projection.axes; stages++)
	{
		Option option = weigh(estimates, stages, trial->passing[stages - 1]);

		option.scale = scale;
		if (option.saving > best.saving || (stages == 1 && !weighing))
			best = option;
	}
	return best;
}

static void
adopt(GjRun *run, const GjAxesTrial *trial, Option option, GjChoice *choice)
{
	const GjEstimates *estimates = trial->estimates;
	double moved = ROUNDING * sqrt(axes_of(estimates, option.stages)) / option.scale;

	choice->sketch =
		(GjSketch){option.scale * estimates->scale,
				   gj_balance_for(estimates, fmin(moved / estimates->length, 1)),
				   gj_join_uses(estimates->join, GJ_TECHNIQUE_WEIGHING) ? option.worth : INFINITY};
	choice->seconds = fmax(choice->seconds - fmax(option.saving, 0) * 1e-9, choice->build_seconds);
	if (option.stages > 0)
		choice->projection = gj_trial_keep(run, trial, option.stages);
}

void
gj_plan_sketch(GjRun *run, const GjEstimates *estimates, GjChoice *choice)
{
	const GjJoin *join = estimates->join;
	double least = gj_join_uses(join, GJ_TECHNIQUE_WEIGHING) ? LEAST_SAVING : -INFINITY;
	GjAxesTrial trial;
	Option best;

	if (gj_join_has_shapes(join) || choice->filter != GJ_FILTER_PRODUCT || choice->dims > 0 ||
		estimates->dims < LEAST_DIMS || !gj_join_uses(join, GJ_TECHNIQUE_SKETCH))
		return;
	best = weigh(estimates, 0,
				 join->kind == GJ_JOB_NEAREST
					 ? (NEAREST_PAIRS + PAIRS_PER_NEIGHBOR * estimates->k) / estimates->group_rows
					 : estimates->passing[GJ_DEVICE_GPU][GJ_FILTER_PRODUCT]);
	if (best.saving < least)
		return;
	if (gj_trial_begin(run, estimates, &trial))
	{
		best.scale = scale_for(trial.images, estimates->dims);
		best = try_projections(&trial, choice->seconds - best.saving * 1e-9, best);
		if (!gj_run_stopped(run))
			adopt(run, &trial, best, choice);
	}
	gj_trial_end(&trial);
}
