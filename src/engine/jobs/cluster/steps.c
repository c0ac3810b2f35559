/*
 * steps.c
 *		Runs one join of a clustering, and shares each of its batches among threads.
 */
#include "engine/jobs/cluster/steps.h"

#include <string.h>

#include "engine/gpu/fallback.h"
#include "engine/match/match.h"
#include "engine/runtime/parallel.h"

#define ROWS_PER_PIECE 16384

typedef struct Taker
{
	const GjSteps *steps;
	const GjJoin *join;
	GjTakeRows take;
	void *context;
	const void *rows; /* of the batch in hand */
} Taker;

static void
take_piece(void *context, int thread, int64_t begin, int64_t end)
{
	const Taker *taker = context;

	(void) thread;
	taker->take(taker->context, taker->rows, begin, end);
}

static void
take_batch(void *context, const void *rows, int64_t count)
{
	Taker *taker = context;

	taker->rows = rows;
	gj_parallel_for(taker->steps->run, taker->join->threads, count, ROWS_PER_PIECE, take_piece,
					taker);
}

static void
match(GjRun *run, void *context)
{
	Taker *taker = context;

	gj_match_into(run, &taker->steps->spec, taker->join, take_batch, taker);
}

/* EXPLAIN names the plan of the first join. The later ones have fewer rows, and may have none. */
static void
keep_first_plan(GjSteps *steps)
{
	const GjStats *first = &steps->first;
	GjDeviceInfo device = {0};

	if (first->device == GJ_DEVICE_AUTO)
		steps->first = gj_run_stats(steps->run);
	device.kind = first->device;
	memcpy(device.name, first->device_name, sizeof(device.name));
	gj_run_note_plan(steps->run, &device, first->method, first->indexed_dims,
					 (double) first->estimated_pairs);
	gj_run_name_filter(steps->run, first->filter);
}

bool
gj_steps_join(GjSteps *steps, const GjJoin *join, GjTakeRows take, void *context)
{
	Taker taker = {steps, join, take, context, NULL};

	gj_fallback_step(steps->run, &steps->spec, match, &taker);
	keep_first_plan(steps);
	return !gj_run_stopped(steps->run);
}
