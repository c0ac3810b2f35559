/*
 * hash.h
 *		Computing the aggregates of a GpuHashJoin in the engine.
 */
#ifndef GPUJOIN_AGGREGATE_HASH_H
#define GPUJOIN_AGGREGATE_HASH_H

#include "planner/hash/candidate.h"

/* Takes each join that GpuHashJoin could make, as this may pay even where that does not. */
extern void gj_note_hash_candidate(const GjHashCandidate *candidate);

#endif
