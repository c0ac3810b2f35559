/*
 * groups.h
 *		A table of entries (entry.h) in the host's memory, for one thread at a time.
 */
#ifndef GPUJOIN_ENGINE_HASH_GROUPS_H
#define GPUJOIN_ENGINE_HASH_GROUPS_H

#include "engine/hash/entry.h"
#include "engine/hash/scan.h"

/* What the tables of a job share. They stop growing once they have taken all of bytes. */
typedef struct GjGroupMemory
{
	GjRun *run;
	const GjHashLayout *layout;
	int64_t bytes; /* atomic */
} GjGroupMemory;

/* Empty if all but memory is zeros. */
typedef struct GjGroups
{
	GjGroupMemory *memory;
	uint64_t *entries; /* in the order that they came */
	uint32_t *index;   /* twice capacity: an entry's number from 1, or 0 */
	uint32_t count;
	uint32_t capacity;
} GjGroups;

/*
 * Makes room for a batch of GJ_HASH_BATCH. If not, the table has to be emptied, after which this
 * fails only if the run has stopped.
 */
extern bool gj_groups_reserve(GjGroups *groups);

/* Each takes a batch, for which there must be room. Either all rows are deferred, or none is. */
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
