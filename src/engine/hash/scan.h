/*
 * scan.h
 *		Going through one side's records on CPU threads, a batch at a time.
 *
 * A batch's slots are all asked for before the first is read, so their cache misses overlap.
 */
#ifndef GPUJOIN_ENGINE_HASH_SCAN_H
#define GPUJOIN_ENGINE_HASH_SCAN_H

#include "engine/hash/table.h"

#define GJ_HASH_BATCH 128

typedef struct GjHashScan
{
	GjRun *run;
	const GjHashLayout *layout;
	GjSide side;
	const GjRows *rows;
	int threads;
} GjHashScan;

/* Those of some records that are in a table's partition, each with a slot. */
typedef struct GjHashBatch
{
	int count;
	const uint32_t *records[GJ_HASH_BATCH];
	uint32_t *slots[GJ_HASH_BATCH];
} GjHashBatch;

/* count is at most GJ_HASH_BATCH. No two concurrent calls share a thread. */
typedef void (*GjScanBody)(void *context, int thread, const uint32_t *records, int count);

/* False if the run has stopped. */
extern bool gj_hash_scan(const GjHashScan *scan, GjScanBody body, void *context);

/* Gives each record its home slot, and starts to fetch that. Leaves out NULL build keys. */
extern void gj_hash_aim(const GjHashScan *scan, const GjHashTable *table, const uint32_t *records,
						int count, GjHashBatch *batch);

/* The same, but with its key's slot or else an empty one. */
extern void gj_hash_look_up(const GjHashScan *scan, const GjHashTable *table,
							const uint32_t *records, int count, GjHashBatch *batch);

#endif
