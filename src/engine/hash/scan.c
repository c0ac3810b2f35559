/*
 * scan.c
 *		Going through one side's records on CPU threads, a batch at a time.
 */
#include "engine/hash/scan.h"

#include "engine/runtime/parallel.h"

/* The rows that a thread takes at a time: enough to be worth a batch of results of their own. */
#define GRAIN 32768

typedef struct Loop
{
	const GjHashScan *scan;
	GjScanBody body;
	void *context;
} Loop;

static void
scan_piece(void *context, int thread, int64_t begin, int64_t end)
{
	const Loop *loop = context;
	const GjHashScan *scan = loop->scan;
	const GjChunk *chunk = &scan->rows->chunks[gj_rows_chunk(scan->rows, begin)];
	int64_t words = scan->layout->record_words[scan->side];

	while (begin < end && !gj_run_stopped(scan->run))
	{
		int64_t chunk_end = chunk->first + chunk->count;
		int64_t left = (end < chunk_end ? end : chunk_end) - begin;
		int count = left < GJ_HASH_BATCH ? (int) left : GJ_HASH_BATCH;

		loop->body(loop->context, thread,
				   (const uint32_t *) chunk->records + (begin - chunk->first) * words, count);
		begin += count;
		chunk += begin == chunk_end;
	}
}

bool
gj_hash_scan(const GjHashScan *scan, GjScanBody body, void *context)
{
	Loop loop = {scan, body, context};

	return gj_parallel_for(scan->run, scan->threads, scan->rows->count, GRAIN, scan_piece, &loop);
}

/* Gives records their home slots, or under find their keys' slots. Inlined for each key width. */
GJ_INLINE void
fill_batch(const GjHashScan *scan, GjHashTable table, const uint32_t *record, int count,
		   GjHashBatch *restrict batch, bool find, int key_words)
{
	const GjHashLayout *layout = scan->layout;
	bool skips_nulls = scan->side == GJ_SIDE_BUILD;
	int words = layout->record_words[scan->side];
	int taken = 0;

	for (int i = 0; i < count; i++, record += words)
	{
		uint64_t hash = gj_key_hash(record, key_words);

		if (!gj_partition_has(table.partition, hash) ||
			(skips_nulls && gj_key_is_null(layout, GJ_SIDE_BUILD, record)))
			continue;
		batch->records[taken] = record;
		batch->slots[taken] = gj_home_slot(layout, &table, hash);
		__builtin_prefetch(batch->slots[taken]);

		/* Many a search goes on to the next slot, which may be in the next line. */
		__builtin_prefetch(batch->slots[taken++] + layout->slot_words);
	}
	for (int i = 0; find && i < taken; i++)
		batch->slots[i] =
			gj_find_slot(layout, &table, batch->slots[i], batch->records[i], key_words);
	batch->count = taken;
}

static void
fill_batch_by_width(const GjHashScan *scan, const GjHashTable *table, const uint32_t *records,
					int count, GjHashBatch *batch, bool find)
{
	if (scan->layout->key_words == 1)
		fill_batch(scan, *table, records, count, batch, find, 1);
	else if (scan->layout->key_words == 2)
		fill_batch(scan, *table, records, count, batch, find, 2);
	else
		fill_batch(scan, *table, records, count, batch, find, 4);
}

void
gj_hash_aim(const GjHashScan *scan, const GjHashTable *table, const uint32_t *records, int count,
			GjHashBatch *batch)
{
	fill_batch_by_width(scan, table, records, count, batch, false);
}

void
gj_hash_look_up(const GjHashScan *scan, const GjHashTable *table, const uint32_t *records,
				int count, GjHashBatch *batch)
{
	fill_batch_by_width(scan, table, records, count, batch, true);
}
