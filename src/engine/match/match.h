/*
 * match.h
 *		Plans a join, and runs it on the device that suits it.
 *
 * In each call, spec may force the device and the method.
 */
#ifndef GPUJOIN_ENGINE_MATCH_MATCH_H
#define GPUJOIN_ENGINE_MATCH_MATCH_H

#include "engine/join/join.h"
#include "engine/runtime/run_control.h"

typedef struct GjIndex GjIndex;

/* Runs a whole join, and publishes its results to the run. A side may be empty. */
extern void gj_match(GjRun *run, const GjSpec *spec, const GjJoin *join);

/* gj_match() as a step of a larger job: its batches go to sink, and its memory is then freed. */
extern void gj_match_into(GjRun *run, const GjSpec *spec, const GjJoin *join, GjBatchSink sink,
						  void *context);

/*
 * Indexes the join's build side, planning for probes with rows like those of its probe side.
 * Neither side may be empty. Returns NULL if the run has stopped.
 */
extern GjIndex *gj_index_build(GjRun *run, const GjSpec *spec, const GjJoin *join);

typedef enum GjOutcome
{
	GJ_OUTCOME_DONE, /* or the run has stopped */
	GJ_OUTCOME_MOVE, /* the GPU has failed with no batch gone out: the CPU should take over */
	GJ_OUTCOME_DECLINED
} GjOutcome;

/*
 * Matches the join's probe side against an index. Any number of probes may run at once, and join
 * may differ from the build's in probe, k and threads. Only a probe side that is the build side can
 * be declined: if the index is partitioned or on several devices, or leaves too little memory.
 */
extern GjOutcome gj_index_probe(GjRun *run, GjIndex *index, const GjJoin *join);

extern void gj_index_free(GjIndex *index);

/* Whether to use the GPU for a join that it would finish saving seconds sooner than the CPU. */
extern bool gj_gpu_pays(double saving);

/* Names a device and a method for EXPLAIN in a join that has nothing to match. */
extern void gj_match_nothing(GjRun *run, const GjSpec *spec);

#endif
