/*
 * groups.h
 *		A table of entries (entry.h) in the host's memory, for one thread at a time.
 */
#ifndef GPUJOIN_ENGINE_HASH_GROUPS_H
#define GPUJOIN_ENGINE_HASH_GROUPS_H

#include "engine/hash/entry.h"
#include "engine/hash/scan.h"

/* The memory that the tables of a job share. They stop growing once it is used up. */
typedef struct GjGroupMemory
{
	GjRun *run;
	const GjHashLayout *layout;
	int64_t bytes; /* that they may still take; changed atomically */
} GjGroupMemory;

/* A table is empty if every field but memory is zero. */
typedef struct GjGroups
{
	GjGroupMemory *memory;
	uint64_t *entries; /* in the order that they came */
	uint32_t *index;   /* 2 * capacity buckets: an entry's number from 1, or 0 */
	uint32_t count;
	uint32_t capacity;
} GjGroups;

/*
 * Makes room for GJ_HASH_BATCH more entries, or returns false. The caller must then empty the
 * table, after which this fails only if the run has stopped.
 */
extern bool gj_groups_reserve(GjGroups *groups);

/* Add a batch of rows, or of entries, after gj_groups_reserve(). All are deferred, or none is. */
extern void gj_groups_add(GjGroups *groups, const GjJoinedRow *rows, int count);
extern void gj_groups_merge(GjGroups *groups, const uint64_t *entries, int count);

extern void gj_groups_clear(GjGroups *groups);
extern void gj_groups_free(GjGroups *groups);

static inline uint64_t *
gj_groups_entry(const GjGroups *groups, size_t number)
{
	return groups->entries + number * gj_entry_words(groups->memory->layout);
}

#endif
