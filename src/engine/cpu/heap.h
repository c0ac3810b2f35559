/*
 * heap.h
 *		The k nearest build rows that one probe row has met so far, by distance and then by id.
 */
#ifndef GPUJOIN_ENGINE_CPU_HEAP_H
#define GPUJOIN_ENGINE_CPU_HEAP_H

#include "engine/cpu/output.h"
#include "engine/join/condition.h"

typedef struct GjEntry
{
	double distance;
	int64_t id;
} GjEntry;

/* Entries stay unordered until the furthest is needed. From then on they form a max-heap. */
typedef struct GjHeap
{
	GjEntry *entries;
	int64_t capacity;
	int64_t count;
	bool ordered;
} GjHeap;

/* The entry that a full heap would drop. */
extern GjEntry gj_heap_last(GjHeap *heap);

/* Replaces a full heap's furthest entry, if entry ranks before it. Returns whether it did. */
extern bool gj_heap_replace(GjHeap *heap, GjEntry entry);

/* Offers an entry. Returns true if it was kept and the heap is full, so the radius may shrink. */
static inline bool
gj_heap_offer(GjHeap *heap, GjEntry entry)
{
	if (heap->count == heap->capacity)
		return gj_heap_replace(heap, entry);
	heap->entries[heap->count++] = entry;
	return heap->count == heap->capacity;
}

/* Empties the heap into results, or as far as it gets if the run is stopped. */
extern void gj_heap_return(GjHeap *heap, int64_t probe_id, GjOutput *output);

/* The same for entries that gj_prepare_for_ranking() has made. */
extern void gj_heap_return_ranked(GjHeap *heap, const GjJoin *join, int64_t probe_id,
								  GjOutput *output);

#endif
