/*
 * steps.h
 *		Running the joins that a clustering is made of.
 */
#ifndef GPUJOIN_ENGINE_JOBS_CLUSTER_STEPS_H
#define GPUJOIN_ENGINE_JOBS_CLUSTER_STEPS_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/* Starts with run and spec set, and the rest zero. */
typedef struct GjSteps
{
	GjRun *run;
	GjSpec spec;
	GjStats first; /* as they were after the first join */
} GjSteps;

/* Takes rows begin to end of a batch, on any thread. Getting a row twice must change nothing. */
typedef void (*GjTakeRows)(void *context, const void *rows, int64_t begin, int64_t end);

/* Returns false if the run has stopped. */
extern bool gj_steps_join(GjSteps *steps, const GjJoin *join, GjTakeRows take, void *context);

#endif
