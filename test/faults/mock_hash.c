/*
 * mock_hash.c
 *		The mock's hash matcher, which finds no pairs but does total a fused join.
 *
 * A join that moves late has totals from both devices, so these have to be right. A probe that is
 * going to fail adds its rows first, as a kernel may have.
 */
#include <string.h>

#include "engine/hash/gpu.h"
#include "engine/hash/cpu.h"
#include "engine/hash/groups.h"
#include "mock_gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Of gpujoin.device_memory_limit, about as on a GPU. */
#define BYTES_PER_BUILD_ROW 48
#define BYTES_PER_ENTRY 512

#define MOST_ENTRIES (1 << 20)

struct GjGpuHash
{
	GjHashTable table;
	GjGroupMemory memory;
	GjGroups groups;
	int64_t most_entries;
};

GjGpuHash *
gj_gpu_hash_open(GjRun *run, const GjGpuHashJob *job, int64_t *room)
{
	int64_t limit = job->spec->device_memory_limit;
	GjGpuHash *hash = mock_works(run) ? gj_run_alloc(run, sizeof(GjGpuHash)) : NULL;

	*room = limit > 0 ? limit / BYTES_PER_BUILD_ROW : GJ_MAX_ROWS;
	if (hash != NULL)
		*hash = (GjGpuHash){.memory = {run, job->layout, INT64_MAX},
							.groups.memory = &hash->memory,
							.most_entries = limit > 0 ? limit / BYTES_PER_ENTRY : MOST_ENTRIES};
	return hash;
}

void
gj_gpu_hash_build(GjGpuHash *hash, const GjRows *rows, GjPartition partition)
{
	GjHashScan scan = {hash->memory.run, hash->memory.layout, GJ_SIDE_BUILD, rows, 1};

	gj_run_phase(scan.run, GJ_PHASE_BUILD);
	if (mock_works(scan.run) && scan.layout->fused)
		gj_hash_cpu_build(&scan, partition, &hash->table);
}

void
gj_gpu_hash_pairs(GjRun *run, GjGpuHash *hash, const GjRows *rows, uint32_t most_per_row)
{
	mock_works(run);
}

static void
add_record(GjGpuHash *hash, const uint32_t *record)
{
	const GjHashLayout *layout = hash->memory.layout;
	GjHashScan scan = {.layout = layout, .side = GJ_SIDE_PROBE};
	GjHashBatch batch;
	GjJoinedRow row;
	uint32_t left;

	gj_hash_look_up(&scan, &hash->table, record, 1, &batch);
	left = batch.count > 0 ? gj_join_row(layout, &hash->table, record, batch.slots[0], &row) : 0;
	while (left > 0 && gj_groups_reserve(&hash->groups))
	{
		gj_groups_add(&hash->groups, &row, 1);
		if (--left > 0)
			row.build += layout->payload_words;
	}
}

int64_t
gj_gpu_hash_fuse(GjRun *run, GjGpuHash *hash, const GjRows *rows)
{
	int64_t words = hash->memory.layout->record_words[GJ_SIDE_PROBE];
	int64_t taken = 0;

	for (; taken < rows->count && hash->groups.count <= hash->most_entries; taken++)
	{
		const GjChunk *chunk = &rows->chunks[gj_rows_chunk(rows, taken)];

		add_record(hash, (const uint32_t *) chunk->records + (taken - chunk->first) * words);
	}
	return mock_works(run) ? taken : 0;
}

size_t
gj_gpu_hash_entry_count(const GjGpuHash *hash)
{
	return hash->groups.count;
}

const uint64_t *
gj_gpu_hash_drain(GjRun *run, GjGpuHash *hash)
{
	size_t bytes = sizeof(uint64_t) * hash->groups.count * gj_entry_words(hash->memory.layout);
	uint64_t *copy = mock_works(run) ? gj_run_alloc(run, bytes) : NULL;

	if (copy != NULL)
	{
		memcpy(copy, hash->groups.entries, bytes);
		gj_groups_clear(&hash->groups);
	}
	return copy;
}
