/*
 * huge_pages.h
 *		Saving page faults and misses of the TLB in a large allocation.
 */
#ifndef GPUJOIN_SUPPORT_HUGE_PAGES_H
#define GPUJOIN_SUPPORT_HUGE_PAGES_H

#include <sys/mman.h>

#include "common/buffer_map.h"

/* Asks the kernel for huge pages wherever a whole one fits in the memory. It may refuse. */
static inline void
gj_prefer_huge_pages(void *memory, size_t bytes)
{
	char *first = (char *) TYPEALIGN(GJ_HUGE_PAGE_BYTES, memory);
	char *end = (char *) TYPEALIGN_DOWN(GJ_HUGE_PAGE_BYTES, (char *) memory + bytes);

	if (first < end)
		(void) madvise(first, end - first, MADV_HUGEPAGE);
}

#endif
