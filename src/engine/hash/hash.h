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

/* spec and build, which is complete, must outlast it. NULL if the run has stopped. */
extern GjHashJoin *gj_hash_open(GjRun *run, const GjSpec *spec, const GjInput *build);

/* After the last probe. Takes NULL. */
extern void gj_hash_close(GjHashJoin *join);

/*
 * Any number may go on at once, and the first with a row builds the table. *unfinished is kept for
 * each connection, and is false at first: it has probed a fused job, but not for the last time.
 * The join may take the input over, and then leaves it empty.
 */
extern void gj_hash_probe(GjRun *run, GjHashJoin *join, GjInput *input, int64_t k, int threads,
						  bool *unfinished);

/* A probe was dropped, with whatever groups it had, so a fused job can no longer finish. */
extern void gj_hash_note_dropped_probe(GjHashJoin *join);

#endif
