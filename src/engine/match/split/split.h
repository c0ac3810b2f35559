/*
 * split.h
 *		A join in blocks, with the results of the whole.
 */
#ifndef GPUJOIN_ENGINE_MATCH_SPLIT_SPLIT_H
#define GPUJOIN_ENGINE_MATCH_SPLIT_SPLIT_H

#include <pthread.h>

#include "engine/match/split/layout.h"

extern void gj_split_match(GjRun *run, const GjJoin *join, const GjLayout *layout);

/*
 * The same for probes that take turns at the devices. Results wait in host memory until the turn is
 * over, since one consumer may be waiting for another.
 */
extern void gj_split_match_in_turn(GjRun *run, const GjJoin *join, const GjLayout *layout,
								   pthread_mutex_t *turn);

#endif
