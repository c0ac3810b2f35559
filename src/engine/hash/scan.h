/*
 * scan.h
 *		Going through one side's records on CPU threads, a batch at a time.
 *
 * A batch's slots are all prefetched before the first is read, so their cache misses overlap.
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

/* The records of a batch that are in a table's partition, each with a slot. */
typedef struct GjHashBatch
{
	int count;
	const uint32_t *records[GJ_HASH_BATCH];
	uint32_t *slots[GJ_HASH_BATCH];
} GjHashBatch;

/* Takes up to GJ_HASH_BATCH records. No two concurrent calls have the same thread. */
typedef void (*GjScanBody)(void *context, int thread, const uint32_t *records, int count);

/* Calls body on all of scan's records. Returns false if the run has stopped. */
extern bool gj_hash_scan(const GjHashScan *scan, GjScanBody body, void *context);

/* Fills batch with records and their home slots, which it prefetches. Skips NULL build keys. */
extern void gj_hash_aim(const GjHashScan *scan, const GjHashTable *table, const uint32_t *records,
						int count, GjHashBatch *batch);

/* Like gj_hash_aim(), but gives each record its key's slot, or else an empty one. */
extern void gj_hash_look_up(const GjHashScan *scan, const GjHashTable *table,
							const uint32_t *records, int count, GjHashBatch *batch);

#endif
