/*
 * split.h
 *		Runs a join in blocks (layout.h), and returns the results that the whole would give.
 */
#ifndef GPUJOIN_ENGINE_MATCH_SPLIT_SPLIT_H
#define GPUJOIN_ENGINE_MATCH_SPLIT_SPLIT_H

#include <pthread.h>

#include "engine/match/split/layout.h"

extern void gj_split_match(GjRun *run, const GjJoin *join, const GjLayout *layout);

/*
 * gj_split_match() for concurrent probes, which take turns at the devices by locking turn. Results
 * wait in host memory until the turn is over, since one consumer may be waiting for another.
 */
extern void gj_split_match_in_turn(GjRun *run, const GjJoin *join, const GjLayout *layout,
								   pthread_mutex_t *turn);

#endif
