/*
 * suggest.h
 *		The eps that gives a row about so many neighbours.
 */
#ifndef GPUJOIN_ENGINE_JOBS_SUGGEST_H
#define GPUJOIN_ENGINE_JOBS_SUGGEST_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/* Executes a GJ_JOB_SUGGEST on the build rows of a self-join, whose ids it overwrites. */
extern void gj_suggest(GjRun *run, const GjSpec *spec, const GjJoin *self_join);

#endif
