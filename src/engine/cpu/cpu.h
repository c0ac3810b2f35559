/*
 * cpu.h
 *		The CPU matcher, as the rest of the engine sees it.
 */
#ifndef GPUJOIN_ENGINE_CPU_CPU_H
#define GPUJOIN_ENGINE_CPU_CPU_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/*
 * gj_cpu_build() looks at the join's build side alone. The index lives in that run's memory, and
 * keeps pointers to the join and the plan. It is NULL if the run has stopped.
 *
 * A probe has a run of its own, and a join that may differ from the build's in probe, picks, k and
 * threads. It leaves the index as it is, so several may go on at once, and frees what it allocates.
 * It publishes its whole result, unless its run is stopped first.
 */
typedef struct GjCpuIndex GjCpuIndex;

extern GjCpuIndex *gj_cpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan);
extern void gj_cpu_probe(GjRun *run, const GjCpuIndex *index, const GjJoin *join);

#endif
