/*
 * steps.h
 *		The joins that make up a larger job, whose results stay in the engine.
 *
 * Each is planned, partitioned and moved to the CPU like any other join.
 */
#ifndef GPUJOIN_ENGINE_JOBS_STEPS_H
#define GPUJOIN_ENGINE_JOBS_STEPS_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/* What the joins of one job share. Only run and spec are set at first. */
typedef struct GjSteps
{
	GjRun *run;
	GjSpec spec;   /* names the CPU once the GPU has failed */
	GjStats shown; /* the job's statistics after the join whose plan EXPLAIN names */
} GjSteps;

/* Takes rows [begin, end) of a batch, on any thread. Getting a row twice must be harmless. */
typedef void (*GjTakeRows)(void *context, const void *rows, int64_t begin, int64_t end);

typedef struct GjStepJoin
{
	const GjJoin *join;
	double weight; /* the join's part in the run's progress */
	bool is_shown; /* EXPLAIN names this join's plan, unless a later one is shown */

	/* Unless NULL, this is first told each batch's size, and says whether to take the batch. */
	bool (*admit)(void *context, int64_t count);
	GjTakeRows take;
	void *context;
} GjStepJoin;

/* Runs one join, and gives its results to step.take. Returns false if the run has stopped. */
extern bool gj_step_run(GjSteps *steps, GjStepJoin step);

#endif
