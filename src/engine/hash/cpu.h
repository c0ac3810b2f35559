/*
 * cpu.h
 *		The hash matcher on CPU threads.
 */
#ifndef GPUJOIN_ENGINE_HASH_CPU_H
#define GPUJOIN_ENGINE_HASH_CPU_H

#include "engine/hash/scan.h"
#include "engine/hash/totals.h"

/* Builds *table from scan's rows in a partition, in the run's memory. False if the run stopped. */
extern bool gj_hash_cpu_build(const GjHashScan *scan, GjPartition partition, GjHashTable *table);

/* Each matches the probe rows that are in the table's partition, and returns how many those are. */
extern int64_t gj_hash_cpu_pairs(const GjHashScan *probe, const GjHashTable *table,
								 uint32_t most_per_row);
extern int64_t gj_hash_cpu_fuse(const GjHashScan *probe, const GjHashTable *table,
								GjTotalsPool *pool);

#endif
