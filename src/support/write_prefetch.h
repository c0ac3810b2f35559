/*
 * write_prefetch.h
 *		Bringing memory into the CPU's cache before long rows are appended to it.
 *
 * A reused buffer is in no cache, and the processor's own prefetching stops at each page. A store
 * that misses holds up the later ones, and any load of what it wrote.
 */
#ifndef GPUJOIN_SUPPORT_WRITE_PREFETCH_H
#define GPUJOIN_SUPPORT_WRITE_PREFETCH_H

/* Short rows come so slowly that the processor keeps ahead of them. */
#define GJ_LEAST_PREFETCHED_ROW 512
#define GJ_MOST_PREFETCHED_ROW 8192

/* Call with each row that has been appended. Asking for memory past the buffer does no harm. */
static inline void
gj_prefetch_for_writing(const char *row, size_t bytes)
{
	if (bytes < GJ_LEAST_PREFETCHED_ROW)
		return;
	for (size_t offset = 0; offset < Min(bytes, GJ_MOST_PREFETCHED_ROW); offset += 64)
		__builtin_prefetch(row + bytes + offset, 1, 2);
}

#endif
