/*
 * trial.c
 *		Fits a projection to one sample, and counts what it lets through of another.
 */
#include "engine/plan/trial.h"

#include "engine/plan/principal_axes.h"
#include "engine/runtime/parallel.h"
#include "engine/runtime/run_control.h"

#define LEAST_SHRINKING 3 /* of the dimensions */

#define LEAST_FITTED_ROWS 512
#define MOST_FITTED_ROWS 4096
#define MOST_FITTED_VALUES (1 << 21)
#define LEAST_TESTED_PAIRS 2000
#define THREAD_ROWS 64

/* Planning may take this share of the join's time. */
#define PLANNING_SHARE 0.1
#define FITTING_SHARE 0.01 /* for a larger sample than the least */

/* Nanoseconds of one thread. */
#define MULTIPLICATION 0.04
#define PROJECTED_VALUE 1.5 /* to make the image that is projected */
#define TESTED_PAIR 30.0

/* Outliers must not steer the axes. */
#define FITTED_LIMIT (2.0 * GJ_TYPICAL_COORDINATE)

double
gj_projecting(const GjEstimates *estimates, int axes)
{
	return estimates->dims * (PROJECTED_VALUE + MULTIPLICATION * axes);
}

static bool
are_kept(const GjJoin *join, int axes)
{
	return join->kept_axes != NULL && join->kept_axes->projection != NULL &&
		   join->kept_axes->projection->axes >= axes;
}

static double
fitting(const GjEstimates *estimates, int rows, int axes)
{
	if (are_kept(estimates->join, axes))
		return 0;
	return gj_principal_axes_work(estimates->join->threads, rows, estimates->dims, axes) *
		   MULTIPLICATION;
}

static double
planning_seconds(const GjEstimates *estimates, int axes)
{
	double testing =
		GJ_TRIAL_ROWS * (GJ_TRIAL_ROWS * TESTED_PAIR + 2 * gj_projecting(estimates, axes));

	return (fitting(estimates, LEAST_FITTED_ROWS, axes) +
			testing / sqrt(estimates->join->threads)) *
		   1e-9;
}

int
gj_trial_axes(const GjEstimates *estimates, int most, double seconds)
{
	const GjJoin *join = estimates->join;
	int axes = (int) fmin(estimates->dims / (double) LEAST_SHRINKING, most) / GJ_PROJECTION_STEP *
			   GJ_PROJECTION_STEP;

	/* A row's k-th neighbour is too far away for the bound to rule out much. */
	if (join->kind == GJ_JOB_NEAREST || !gj_join_uses(join, GJ_TECHNIQUE_PROJECTION))
		return 0;
	while (axes > 0 && gj_join_uses(join, GJ_TECHNIQUE_WEIGHING) &&
		   planning_seconds(estimates, axes) > PLANNING_SHARE * seconds)
		axes -= GJ_PROJECTION_STEP;
	return axes;
}

/* The first GJ_TRIAL_ROWS samples are of the probe side, and all later ones of the build side. */
static const char *
sampled(const GjJoin *join, int64_t index)
{
	return gj_sample_record(join, index < GJ_TRIAL_ROWS ? &join->probe : &join->build, index);
}

typedef struct Drawing
{
	const GjEstimates *estimates;
	int first;
	double limit;
	float *images;
} Drawing;

static void
draw_rows(void *context, int thread, int64_t begin, int64_t end)
{
	const Drawing *drawing = context;
	const GjEstimates *estimates = drawing->estimates;
	const GjJoin *join = estimates->join;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		const char *record = sampled(join, drawing->first + row);
		GjPoint point = gj_point(join->format, gj_record_position(join->grouped, record));

		gj_float_image(join->format, &point, estimates->centre, estimates->scale, drawing->limit,
					   drawing->images + row * estimates->dims);
	}
}

/* The images of count sampled rows, from index first on. NULL if the run has stopped. */
static const float *
draw_images(const GjAxesTrial *trial, int first, int count, double limit)
{
	const GjEstimates *estimates = trial->estimates;
	Drawing drawing = {estimates, first, limit,
					   gj_run_alloc(trial->run, sizeof(float) * count * estimates->dims)};

	if (drawing.images == NULL || !gj_parallel_for(trial->run, estimates->join->threads, count,
												   THREAD_ROWS, draw_rows, &drawing))
		return NULL;
	return drawing.images;
}

bool
gj_trial_begin(GjRun *run, const GjEstimates *estimates, GjAxesTrial *trial)
{
	*trial = (GjAxesTrial){gj_run_branch(run, GJ_BRANCH_STEP), estimates};
	if (trial->run != NULL)
		trial->images = draw_images(trial, 0, 2 * GJ_TRIAL_ROWS, GJ_WIDE_LIMIT);
	return trial->images != NULL;
}

static int
fitted_rows(const GjEstimates *estimates, int axes, double seconds)
{
	int rows = LEAST_FITTED_ROWS;

	while (rows < MOST_FITTED_ROWS && 2 * rows * estimates->dims <= MOST_FITTED_VALUES &&
		   fitting(estimates, 2 * rows, axes) * 1e-9 < FITTING_SHARE * seconds)
		rows *= 2;
	return rows;
}

/* The first axes stretch no more than all of them. */
static const GjProjection *
first_axes(GjRun *run, const GjProjection *all, size_t axes)
{
	GjProjection *kept = gj_run_alloc(run, sizeof(GjProjection) + sizeof(float) * all->dims * axes);
	float *matrix;

	if (kept == NULL)
		return NULL;
	matrix = (float *) (kept + 1);
	for (size_t i = 0; i < (size_t) all->dims; i++)
		memcpy(matrix + i * axes, all->matrix + i * all->axes, sizeof(float) * axes);
	*kept = (GjProjection){all->dims, (int) axes, matrix, all->stretch};
	return kept;
}

static bool
fit(GjAxesTrial *trial, int axes, double seconds)
{
	const GjEstimates *estimates = trial->estimates;
	GjKeptAxes *kept = estimates->join->kept_axes;
	int rows = fitted_rows(estimates, axes, seconds);
	const float *fitted = draw_images(trial, 2 * GJ_TRIAL_ROWS, rows, FITTED_LIMIT);

	trial->projection = (GjProjection){estimates->dims, axes};
	if (fitted == NULL ||
		!gj_principal_axes(trial->run, estimates->join->threads, fitted, rows, &trial->projection))
		return false;
	if (kept != NULL)
		kept->projection = first_axes(kept->run, &trial->projection, axes);
	return true;
}

static bool
recall(GjAxesTrial *trial, int axes)
{
	const GjProjection *known =
		first_axes(trial->run, trial->estimates->join->kept_axes->projection, axes);

	if (known != NULL)
		trial->projection = *known;
	return known != NULL;
}

bool
gj_trial_project(GjAxesTrial *trial, int axes, double seconds)
{
	const GjEstimates *estimates = trial->estimates;
	float *projected = gj_run_alloc(trial->run, sizeof(float) * 2 * GJ_TRIAL_ROWS * axes);

	trial->projected = projected;
	return projected != NULL &&
		   (are_kept(estimates->join, axes) ? recall(trial, axes) : fit(trial, axes, seconds)) &&
		   gj_multiply_on_threads(trial->run, estimates->join->threads, trial->images,
								  trial->projection.matrix, 2 * GJ_TRIAL_ROWS, estimates->dims,
								  axes, projected);
}

double
gj_trial_radius(const GjAxesTrial *trial, int row)
{
	const GjJoin *join = trial->estimates->join;
	double eps = gj_record_eps(join, sampled(join, row));

	return gj_image_radius(join->format, trial->estimates->norm == GJ_NORM_DOT ? eps : fmax(eps, 0),
						   trial->estimates->scale);
}

bool
gj_trial_in_one_group(const GjAxesTrial *trial, int row, int other)
{
	const GjJoin *join = trial->estimates->join;

	return !join->grouped || gj_record_group(true, sampled(join, GJ_TRIAL_ROWS + other)) ==
								 gj_record_group(true, sampled(join, row));
}

/* How far apart the projections of a pair within a radius may be computed, before rounding. */
static double
reach_of(const GjAxesTrial *trial, double radius, double a, double b)
{
	if (trial->estimates->norm == GJ_NORM_DOT)
		radius = sqrt(fmax(a * a + b * b + 2 * radius, 0));
	return trial->projection.stretch * radius + gj_projection_error(&trial->projection) * (a + b);
}

typedef struct Counting
{
	const GjAxesTrial *trial;
	double margins[GJ_TRIAL_STAGES]; /* for the rounding of so many axes */
	double lengths[2 * GJ_TRIAL_ROWS];
	int ended[GJ_TRIAL_ROWS][GJ_TRIAL_STAGES + 1]; /* each probe row's pairs, by stages passed */
} Counting;

static int
stages_passed(const Counting *counting, int row, int other, double radius)
{
	const GjAxesTrial *trial = counting->trial;
	size_t axes = trial->projection.axes;
	double reach = reach_of(trial, radius, counting->lengths[row], counting->lengths[other]);
	double sum = 0;
	int stage = 0;

	for (size_t first = 0; first < axes; first += GJ_PROJECTION_STEP, stage++)
	{
		double limit = reach + counting->margins[stage];

		sum += gj_sum(GJ_TERM_SQUARED_GAP, GJ_ELEMENT_F32, GJ_PROJECTION_STEP,
					  trial->projected + row * axes + first,
					  trial->projected + other * axes + first, 1, 1);
		if (sum > limit * limit)
			break;
	}
	return stage;
}

static void
count_rows(void *context, int thread, int64_t begin, int64_t end)
{
	Counting *counting = context;

	(void) thread;
	for (int row = (int) begin; row < end; row++)
	{
		double radius = gj_trial_radius(counting->trial, row);

		for (int other = 0; other < GJ_TRIAL_ROWS; other++)
			if (gj_trial_in_one_group(counting->trial, row, other))
				counting->ended[row][stages_passed(counting, row, GJ_TRIAL_ROWS + other, radius)]++;
	}
}

bool
gj_trial_count(GjAxesTrial *trial, double rounding)
{
	size_t dims = trial->projection.dims;
	Counting counting = {trial};
	double reached[GJ_TRIAL_STAGES + 1] = {0};

	for (int stage = 0; stage < GJ_TRIAL_STAGES; stage++)
		counting.margins[stage] = 2 * rounding * sqrt((stage + 1) * GJ_PROJECTION_STEP);
	for (int row = 0; row < 2 * GJ_TRIAL_ROWS; row++)
		counting.lengths[row] = gj_float_length(trial->images + row * dims, (int) dims);
	gj_parallel_for(trial->run, trial->estimates->join->threads, GJ_TRIAL_ROWS, THREAD_ROWS,
					count_rows, &counting);
	for (int row = 0; row < GJ_TRIAL_ROWS; row++)
		for (int stage = GJ_TRIAL_STAGES, pairs = 0; stage >= 0; stage--)
			reached[stage] += pairs += counting.ended[row][stage];
	for (int stage = 0; stage < GJ_TRIAL_STAGES; stage++)
		trial->passing[stage] = (reached[stage + 1] + 0.5) / (reached[0] + 1);
	return reached[0] >= LEAST_TESTED_PAIRS;
}

const GjProjection *
gj_trial_keep(GjRun *run, const GjAxesTrial *trial, int stages)
{
	return first_axes(run, &trial->projection, (size_t) stages * GJ_PROJECTION_STEP);
}

void
gj_trial_end(GjAxesTrial *trial)
{
	if (trial->run != NULL)
		gj_run_destroy(trial->run);
}
