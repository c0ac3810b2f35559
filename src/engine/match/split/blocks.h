/*
 * blocks.h
 *		Passes every batch of probe rows by every partition, on all of a layout's devices.
 */
#ifndef GPUJOIN_ENGINE_MATCH_SPLIT_BLOCKS_H
#define GPUJOIN_ENGINE_MATCH_SPLIT_BLOCKS_H

#include "engine/match/split/layout.h"

/*
 * With several partitions, each gives a probe row its own nearest, and its own count, in which the
 * row itself is included. Other results are those of the whole join.
 */
extern void gj_match_blocks(GjRun *run, const GjJoin *join, const GjLayout *layout);

#endif
