/*
 * suggest.h
 *		The eps that gives a row about so many neighbours.
 */
#ifndef GPUJOIN_SUGGEST_H
#define GPUJOIN_SUGGEST_H

#include "engine/join.h"
#include "engine/run.h"

/* Executes a GJ_JOB_SUGGEST on the build rows of a self-join, whose ids it overwrites. */
extern void gj_suggest(GjRun *run, const GjSpec *spec, const GjJoin *self_join);

#endif
