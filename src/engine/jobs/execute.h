/*
 * execute.h
 *		From the input of a job that is not streamed to its last batch.
 */
#ifndef GPUJOIN_ENGINE_JOBS_EXECUTE_H
#define GPUJOIN_ENGINE_JOBS_EXECUTE_H

#include "engine/join/input.h"

/* May reorder the records within each buffer. */
extern void gj_execute(GjRun *run, const GjSpec *spec, const GjInput *input);

#endif
