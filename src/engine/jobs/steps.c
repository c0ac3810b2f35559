/*
 * steps.c
 *		Runs one join of a larger job, and shares each of its batches among threads.
 */
#include "engine/jobs/steps.h"

#include <string.h>

#include "engine/gpu/fallback.h"
#include "engine/match/match.h"
#include "engine/runtime/parallel.h"

#define RESULTS_PER_PIECE 16384

typedef struct Progress
{
	GjSteps *steps;
	GjStepJoin step;
	const void *rows; /* of the batch in hand */
} Progress;

static void
take_piece(void *context, int thread, int64_t begin, int64_t end)
{
	const Progress *progress = context;

	(void) thread;
	progress->step.take(progress->step.context, progress->rows, begin, end);
}

static void
take_batch(void *context, const void *rows, int64_t count)
{
	Progress *progress = context;
	const GjStepJoin *step = &progress->step;

	progress->rows = rows;
	if (step->admit == NULL || step->admit(step->context, count))
		gj_parallel_for(progress->steps->run, step->join->threads, count, RESULTS_PER_PIECE,
						take_piece, progress);
}

static void
match(GjRun *run, void *context)
{
	Progress *progress = context;

	gj_match_into(run, &progress->steps->spec, progress->step.join, take_batch, progress);
}

/* Every join notes its own plan, so this notes the one that is shown again. */
static void
restore_plan(const GjSteps *steps)
{
	const GjStats *shown = &steps->shown;
	GjDeviceInfo device = {.kind = shown->device};

	memcpy(device.name, shown->device_name, sizeof(device.name));
	gj_run_note_plan(steps->run, &device, shown->method, shown->indexed_dims,
					 (double) shown->estimated_pairs);
	gj_run_name_filter(steps->run, shown->filter);
}

bool
gj_step_run(GjSteps *steps, GjStepJoin step)
{
	GjRun *branch = gj_run_branch(steps->run, GJ_BRANCH_STEP);

	if (branch == NULL)
		return false;
	gj_run_weigh(branch, step.weight);
	gj_fallback_step(branch, &steps->spec, match, &(Progress){steps, step, NULL});
	gj_run_destroy(branch);
	if (step.is_shown)
		steps->shown = gj_run_stats(steps->run);
	else if (steps->shown.device != GJ_DEVICE_AUTO)
		restore_plan(steps);
	return !gj_run_stopped(steps->run);
}
