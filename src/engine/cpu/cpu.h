/*
 * cpu.h
 *		The CPU matcher, as the rest of the engine sees it.
 */
#ifndef GPUJOIN_CPU_H
#define GPUJOIN_CPU_H

#include "engine/join.h"
#include "engine/run.h"

/* Publishes the join's whole result, unless the run is stopped first. */
extern void gj_cpu_join(GjRun *run, const GjJoin *join, const GjPlan *plan);

#endif
