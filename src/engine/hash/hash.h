/*
 * hash.h
 *		A hash join (common/equality.h): its table, on whichever device, and its probes.
 */
#ifndef GPUJOIN_ENGINE_HASH_HASH_H
#define GPUJOIN_ENGINE_HASH_HASH_H

#include "engine/join/input.h"

typedef struct GjHashJoin GjHashJoin;

/* Whether a client may create the job, and may probe it with this k. */
extern bool gj_hash_spec_is_valid(const GjSpec *spec);
extern bool gj_hash_k_is_valid(const GjSpec *spec, int64_t k);

/* spec and build, which must be complete, have to outlast the join. NULL if the run has stopped. */
extern GjHashJoin *gj_hash_open(GjRun *run, const GjSpec *spec, const GjInput *build);

/* Frees the GPU's part of a join, after its last probe. Does nothing for NULL. */
extern void gj_hash_close(GjHashJoin *join);

/*
 * Matches the probe rows in input, which it may take over and leave empty. Any number of calls may
 * go on at once, and the first with a row builds the table. Each connection keeps an *unfinished,
 * false at first, which is set while it has probed a fused job but not yet with GJ_LAST_PROBE.
 */
extern void gj_hash_probe(GjRun *run, GjHashJoin *join, GjInput *input, int64_t k, int threads,
						  bool *unfinished);

/* Notes that a probe was dropped with whatever groups it had, so a fused job cannot finish. */
extern void gj_hash_note_dropped_probe(GjHashJoin *join);

#endif
