/*
 * execute.h
 *		Runs a job that is not streamed, from its input to its last batch.
 */
#ifndef GPUJOIN_ENGINE_JOBS_EXECUTE_H
#define GPUJOIN_ENGINE_JOBS_EXECUTE_H

#include "engine/jobs/head_start.h"

/* Publishes all of the job's results to run. It may reorder the records within each buffer. */
extern void gj_execute(GjRun *run, const GjSpec *spec, const GjInput *input, GjHeadStart *head);

#endif
