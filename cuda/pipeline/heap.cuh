/*
 * heap.cuh
 *		One probe row's nearest so far, in a heap with the furthest on top. One thread keeps it.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"

namespace gj
{

struct alignas(16) Neighbor
{
	double distance;
	int64_t id;
};

__device__ __forceinline__ bool
ranks_before(Neighbor a, Neighbor b)
{
	return a.distance < b.distance || (a.distance == b.distance && a.id < b.id);
}

__device__ __forceinline__ void
push(Neighbor *heap, uint32_t size, Neighbor entry)
{
	uint32_t at = size;

	for (; at > 0 && ranks_before(heap[(at - 1) / 2], entry); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
}

__device__ __forceinline__ void
replace_top(Neighbor *heap, uint32_t size, Neighbor entry)
{
	uint32_t at = 0;

	for (uint32_t child = 1; child < size; at = child, child = 2 * at + 1)
	{
		child += child + 1 < size && ranks_before(heap[child], heap[child + 1]);
		if (!ranks_before(entry, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = entry;
}

/* Puts a heap in the order of its ranks. */
__device__ __forceinline__ void
sort_heap(Neighbor *heap, uint32_t size)
{
	for (; size > 1; size--)
	{
		Neighbor last = heap[size - 1];

		heap[size - 1] = heap[0];
		replace_top(heap, size - 1, last);
	}
}

} // namespace gj
