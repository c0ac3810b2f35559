/*
 * keepers.h
 *		Finding each row's keeper: the first kept row within eps of it, or else the row itself.
 */
#ifndef GPUJOIN_ENGINE_JOBS_THIN_KEEPERS_H
#define GPUJOIN_ENGINE_JOBS_THIN_KEEPERS_H

#include <stdatomic.h>

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/* The rank of a row's keeper. */
typedef _Atomic uint32_t GjKeeper;

static inline int64_t
gj_keeper_of(const GjKeeper *keepers, int64_t rank)
{
	return atomic_load_explicit(&keepers[rank], memory_order_relaxed);
}

/*
 * Thins rows, which are some of self_join's build rows and have their ranks among those as ids.
 * keepers is by rank, and has each row's own at first. Returns false if the run has stopped.
 */
extern bool gj_find_keepers(GjRun *run, const GjSpec *spec, const GjJoin *self_join, GjRows rows,
							GjKeeper *keepers);

#endif
