/*
 * heap.c
 *		Keeping the nearest of a row, and ranking them.
 */
#include "engine/cpu/heap.h"

/* Up to here, comparing every two entries without a branch is quicker than sorting. */
#define COUNTED_RANKS 24

static inline bool
precedes(GjEntry a, GjEntry b)
{
	return (a.distance < b.distance) | ((a.distance == b.distance) & (a.id < b.id));
}

/* Puts an entry at a place whose children are in order, or below it. */
static void
sink(GjHeap *heap, int64_t place, GjEntry entry)
{
	GjEntry *entries = heap->entries;

	for (int64_t child; (child = 2 * place + 1) < heap->count; place = child)
	{
		if (child + 1 < heap->count)
			child += precedes(entries[child], entries[child + 1]);
		if (!precedes(entry, entries[child]))
			break;
		entries[place] = entries[child];
	}
	entries[place] = entry;
}

GjEntry
gj_heap_last(GjHeap *heap)
{
	for (int64_t place = heap->count / 2 - 1; !heap->ordered && place >= 0; place--)
		sink(heap, place, heap->entries[place]);
	heap->ordered = true;
	return heap->entries[0];
}

bool
gj_heap_offer(GjHeap *heap, GjEntry entry)
{
	if (heap->count < heap->capacity)
	{
		heap->entries[heap->count++] = entry;
		return heap->count == heap->capacity;
	}
	if (!precedes(entry, gj_heap_last(heap)))
		return false;
	sink(heap, 0, entry);
	return true;
}

static inline bool
return_entry(GjEntry entry, int64_t rank, int64_t probe_id, GjOutput *output)
{
	GjNeighbor *neighbor = gj_output_row(output, sizeof(GjNeighbor));

	if (neighbor != NULL)
		*neighbor = (GjNeighbor){{probe_id, entry.id, entry.distance}, rank};
	return neighbor != NULL;
}

void
gj_heap_return(GjHeap *heap, int64_t probe_id, GjOutput *output)
{
	const GjEntry *entries = heap->entries;
	int ranks[COUNTED_RANKS];

	while (heap->count > COUNTED_RANKS)
	{
		if (!return_entry(gj_heap_last(heap), heap->count, probe_id, output))
			return;
		heap->count--;
		sink(heap, 0, entries[heap->count]);
	}
	for (int i = 0; i < heap->count; i++)
	{
		int rank = i + 1;

		for (int j = 0; j < i; j++)
		{
			bool sooner = precedes(entries[i], entries[j]);

			ranks[j] += sooner;
			rank -= sooner;
		}
		ranks[i] = rank;
	}
	for (int i = 0; i < heap->count; i++)
		if (!return_entry(entries[i], ranks[i], probe_id, output))
			return;
}
