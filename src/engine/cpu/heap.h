/*
 * heap.h
 *		The nearest that one probe row has met so far, by distance and then by id.
 */
#ifndef GPUJOIN_ENGINE_CPU_HEAP_H
#define GPUJOIN_ENGINE_CPU_HEAP_H

#include "engine/cpu/output.h"

typedef struct GjEntry
{
	double distance;
	int64_t id;
} GjEntry;

/* Entries are merely listed until it matters which is the last. Then that one comes first. */
typedef struct GjHeap
{
	GjEntry *entries;
	int64_t capacity;
	int64_t count;
	bool ordered;
} GjHeap;

/* The entry that a full heap would drop. */
extern GjEntry gj_heap_last(GjHeap *heap);

/* Puts an entry in place of that one, if it comes sooner. Returns whether it did. */
extern bool gj_heap_replace(GjHeap *heap, GjEntry entry);

/* Returns whether the entry was kept, and the heap is full. */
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

#endif
