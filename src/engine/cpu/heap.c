/*
 * heap.c
 *		Keeping the nearest of a row, and ranking them.
 */
#include "engine/cpu/heap.h"

#include <assert.h>
#include <string.h>

/* Up to here, comparing every two entries without a branch is quicker than sorting. */
#define COUNTED_RANKS 48

/* Two vectors of ranks are counted at a time. */
#define RANK_BLOCK 4
static_assert(COUNTED_RANKS % RANK_BLOCK == 0, "count_ranks() writes whole blocks");

typedef double Distances __attribute__((vector_size(16)));
typedef int64_t Ranks __attribute__((vector_size(16)));

static inline bool
precedes(GjEntry a, GjEntry b)
{
	return (a.distance < b.distance) | ((a.distance == b.distance) & (a.id < b.id));
}

/* Sifts an entry down from a node whose children are heaps. */
static void
sink(GjHeap *heap, int64_t node, GjEntry entry)
{
	GjEntry *entries = heap->entries;

	for (int64_t child; (child = 2 * node + 1) < heap->count; node = child)
	{
		if (child + 1 < heap->count)
			child += precedes(entries[child], entries[child + 1]);
		if (!precedes(entry, entries[child]))
			break;
		entries[node] = entries[child];
	}
	entries[node] = entry;
}

GjEntry
gj_heap_last(GjHeap *heap)
{
	for (int64_t node = heap->count / 2 - 1; !heap->ordered && node >= 0; node--)
		sink(heap, node, heap->entries[node]);
	heap->ordered = true;
	return heap->entries[0];
}

bool
gj_heap_replace(GjHeap *heap, GjEntry entry)
{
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

/* Ranks each entry from 0: counts the nearer entries, then those that tie and have a smaller id. */
static void
count_ranks(const GjEntry *entries, int count, int64_t *ranks)
{
	int64_t total = 0;

	for (int first = 0; first < count; first += RANK_BLOCK)
	{
		Distances own[2];
		Ranks nearer[2] = {0};

		for (int half = 0, i = first; half < 2; half++, i += 2)
			own[half] = (Distances){entries[i < count ? i : 0].distance,
									entries[i + 1 < count ? i + 1 : 0].distance};
		for (int j = 0; j < count; j++)
			for (int half = 0; half < 2; half++)
				nearer[half] -= own[half] > entries[j].distance;
		memcpy(ranks + first, nearer, sizeof(nearer));
	}
	for (int i = 0; i < count; i++)
		total += ranks[i];
	for (int i = 1; total < count * (count - 1) / 2 && i < count; i++)
		for (int j = 0; j < i; j++)
			if (entries[i].distance == entries[j].distance)
			{
				ranks[entries[i].id < entries[j].id ? j : i]++;
				total++;
			}
}

void
gj_heap_return(GjHeap *heap, int64_t probe_id, GjOutput *output)
{
	const GjEntry *entries = heap->entries;
	int64_t ranks[COUNTED_RANKS];

	while (heap->count > COUNTED_RANKS)
	{
		if (!return_entry(gj_heap_last(heap), heap->count, probe_id, output))
			return;
		heap->count--;
		sink(heap, 0, entries[heap->count]);
	}
	count_ranks(entries, (int) heap->count, ranks);
	for (int i = 0; i < heap->count; i++)
		if (!return_entry(entries[i], ranks[i] + 1, probe_id, output))
			return;
}

void
gj_heap_return_ranked(GjHeap *heap, const GjJoin *join, int64_t probe_id, GjOutput *output)
{
	if (join->shape_test != GJ_SHAPES_NEAREST)
	{
		gj_heap_return(heap, probe_id, output);
		return;
	}
	while (heap->count > 0)
	{
		GjEntry last = gj_heap_last(heap);
		GjMatch match = gj_unranked_match(join, probe_id, last.id, last.distance);

		if (!return_entry((GjEntry){match.distance, match.right_id}, heap->count, probe_id, output))
			return;
		heap->count--;
		sink(heap, 0, heap->entries[heap->count]);
	}
}
