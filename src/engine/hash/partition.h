/*
 * partition.h
 *		Divides a build that the GPU cannot hold between it and the CPU.
 */
#ifndef GPUJOIN_ENGINE_HASH_PARTITION_H
#define GPUJOIN_ENGINE_HASH_PARTITION_H

#include "engine/hash/scan.h"

/* Sets *partition to the largest with at most most_rows rows. False if the run has stopped. */
extern bool gj_partition_choose(const GjHashScan *build, int64_t most_rows, GjPartition *partition);

/* The keys that are not in taken. */
static inline GjPartition
gj_partition_rest(const GjRows *build, GjPartition taken)
{
	return (GjPartition){(taken.first + taken.bins) % GJ_HASH_BINS, GJ_HASH_BINS - taken.bins,
						 build->count - taken.rows};
}

#endif
