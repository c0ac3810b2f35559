/*
 * cpu.h
 *		The CPU matcher, as the rest of the engine sees it.
 */
#ifndef GPUJOIN_ENGINE_CPU_CPU_H
#define GPUJOIN_ENGINE_CPU_CPU_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/*
 * gj_cpu_build() indexes the join's build side. The index lives in the run's memory, and
 * keeps pointers to the join and the plan. It is NULL if the run has stopped.
 *
 * gj_cpu_probe() publishes all the matches of a probe side, unless its run is stopped first. Its
 * join may differ from the build's in probe, picks, k and threads. It leaves the index as it is,
 * so several may run at once, and frees what it allocates.
 */
typedef struct GjCpuIndex GjCpuIndex;

extern GjCpuIndex *gj_cpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan);
extern void gj_cpu_probe(GjRun *run, const GjCpuIndex *index, const GjJoin *join);

#endif
