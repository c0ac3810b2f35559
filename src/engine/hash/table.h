/*
 * table.h
 *		The hash table, which has the same form on the CPU and on the GPU.
 *
 * It is open addressed, at most half full, and has one slot for each distinct key, so duplicates
 * never lengthen another key's search. A slot is the number of rows with its key, the key, and
 * the payload of its only row. So a match on a unique key costs one random read. The payloads of a
 * repeated key lie together in a run, and the slot has the run's first row in place of a payload.
 */
#ifndef GPUJOIN_ENGINE_HASH_TABLE_H
#define GPUJOIN_ENGINE_HASH_TABLE_H

#include "engine/hash/layout.h"
#include "engine/join/ids.h"

/* In place of a slot's number of rows, while its key is being written. */
#define GJ_SLOT_BUSY UINT32_MAX

#define GJ_HASH_BINS 4096u

/* The keys whose hash, modulo GJ_HASH_BINS, is among the bins from first on, wrapping round. */
typedef struct GjPartition
{
	uint32_t first;
	uint32_t bins;
	int64_t rows; /* the most build rows that have such keys */
} GjPartition;

typedef struct GjHashTable
{
	GjPartition partition;
	uint32_t *slots;
	uint64_t slot_count;
	uint32_t *runs;
	const uint32_t *host_runs; /* runs as the host sees them, if rows may be deferred (entry.h) */
} GjHashTable;

/* A key's hash. Every bit of the key affects every bit of it, so keys may share their low bits. */
GJ_INLINE uint64_t
gj_key_hash(const uint32_t *key, int words)
{
	uint64_t hash = gj_id_hash((int64_t) (words == 1 ? key[0] : key[0] | (uint64_t) key[1] << 32));

	return words <= 2 ? hash : gj_id_hash((int64_t) (hash ^ (key[2] | (uint64_t) key[3] << 32)));
}

GJ_INLINE bool
gj_keys_equal(const uint32_t *a, const uint32_t *b, int words)
{
	uint32_t difference = 0;

	for (int word = 0; word < words; word++)
		difference |= a[word] ^ b[word];
	return difference == 0;
}

GJ_INLINE bool
gj_partition_has(GjPartition partition, uint64_t hash)
{
	return ((uint32_t) hash - partition.first) % GJ_HASH_BINS < partition.bins;
}

GJ_INLINE uint64_t
gj_slots_for(int64_t rows)
{
	return 2 * (uint64_t) rows + 1;
}

/* Where the search for a key begins. This uses the hash's high bits, and a partition the low. */
GJ_INLINE uint32_t *
gj_home_slot(const GjHashLayout *layout, const GjHashTable *table, uint64_t hash)
{
#ifdef __CUDA_ARCH__
	uint64_t index = __umul64hi(hash, table->slot_count);
#else
	uint64_t index = (uint64_t) ((unsigned __int128) hash * table->slot_count >> 64);
#endif

	return table->slots + index * layout->slot_words;
}

GJ_INLINE uint32_t *
gj_next_slot(const GjHashLayout *layout, const GjHashTable *table, uint32_t *slot)
{
	slot += layout->slot_words;
	return slot == table->slots + table->slot_count * layout->slot_words ? table->slots : slot;
}

/* The key's slot, or else an empty one. key_words is the layout's, and may be a constant. */
GJ_INLINE uint32_t *
gj_find_slot(const GjHashLayout *layout, const GjHashTable *table, uint32_t *slot,
			 const uint32_t *key, int key_words)
{
	while (slot[0] != 0 && !gj_keys_equal(slot + 1, key, key_words))
		slot = gj_next_slot(layout, table, slot);
	return slot;
}

GJ_INLINE uint32_t
gj_slot_matches(const uint32_t *slot, uint32_t most)
{
	return slot[0] < most ? slot[0] : most;
}

GJ_INLINE uint32_t *
gj_slot_payload(const GjHashLayout *layout, uint32_t *slot)
{
	return slot + 1 + layout->key_words;
}

GJ_INLINE bool
gj_slot_has_run(const GjHashLayout *layout, const uint32_t *slot)
{
	return slot[0] > 1 && layout->payload_words > 0;
}

/* The payloads of a slot's rows, one after another. */
GJ_INLINE const uint32_t *
gj_slot_rows(const GjHashLayout *layout, const GjHashTable *table, uint32_t *slot)
{
	const uint32_t *payload = gj_slot_payload(layout, slot);

	return gj_slot_has_run(layout, slot) ? table->runs + (size_t) payload[0] * layout->payload_words
										 : payload;
}

#endif
