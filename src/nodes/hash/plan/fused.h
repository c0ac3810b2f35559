/*
 * fused.h
 *		Computing the aggregates of a GpuHashJoin in the engine.
 */
#ifndef GPUJOIN_NODES_HASH_PLAN_FUSED_H
#define GPUJOIN_NODES_HASH_PLAN_FUSED_H

#include "nodes/hash/plan/candidate.h"

/* Takes each join that GpuHashJoin could make, as this may pay even where that does not. */
extern void gj_note_hash_candidate(const GjHashCandidate *candidate);

#endif
