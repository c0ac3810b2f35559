/*
 * scratch.h
 *		An array that is kept from block to block, and only grows.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_SCRATCH_H
#define GPUJOIN_NODES_KNN_EXEC_SCRATCH_H

#include <sys/mman.h>

#include "utils/memutils.h"

#define GJ_HUGE_PAGE_BYTES ((size_t) 2 << 20)

typedef struct GjScratch
{
	void *data;
	size_t bytes;
} GjScratch;

/* The contents are not kept. */
static inline void *
gj_scratch_reserve(GjScratch *scratch, MemoryContext context, size_t bytes)
{
	if (scratch->data == NULL || bytes > scratch->bytes)
	{
		scratch->bytes = Max(bytes, scratch->bytes + scratch->bytes / 2);
		if (scratch->data != NULL)
			pfree(scratch->data);
		scratch->data = MemoryContextAllocHuge(context, scratch->bytes);
	}
	return scratch->data;
}

/* For an array that is about to be written all over, and may be used only once. */
static inline void
gj_scratch_prefer_huge_pages(const GjScratch *scratch)
{
	char *first = (char *) TYPEALIGN(GJ_HUGE_PAGE_BYTES, scratch->data);
	char *end =
		(char *) TYPEALIGN_DOWN(GJ_HUGE_PAGE_BYTES, (char *) scratch->data + scratch->bytes);

	if (first < end)
		madvise(first, end - first, MADV_HUGEPAGE);
}

#endif
