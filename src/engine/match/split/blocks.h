/*
 * blocks.h
 *		Passes every batch of probe rows by every partition, on all of a layout's devices.
 */
#ifndef GPUJOIN_ENGINE_MATCH_SPLIT_BLOCKS_H
#define GPUJOIN_ENGINE_MATCH_SPLIT_BLOCKS_H

#include "engine/match/split/layout.h"

/*
 * With several partitions, a probe row gets k nearest rows, or a count that includes the row
 * itself, from each of them. merge.h combines those. Other results are those of the whole join.
 */
extern void gj_match_blocks(GjRun *run, const GjJoin *join, const GjLayout *layout);

#endif
