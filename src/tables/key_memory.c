/*
 * key_memory.c
 *		Allocating the leader's memory for keys, after asking the engine for it.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "support/huge_pages.h"
#include "tables/key_memory.h"

/* Each request takes this much extra, so that small allocations seldom need one. */
#define RESERVE_BYTES ((int64) 128 * 1024)

GjKeyMemory *
gj_key_memory_create(GjJobHandle *job)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin keys", ALLOCSET_DEFAULT_SIZES);
	GjKeyMemory *memory = MemoryContextAlloc(context, sizeof(GjKeyMemory));

	*memory = (GjKeyMemory){.job = job, .context = context};
	return memory;
}

void *
gj_key_memory_alloc(GjKeyMemory *memory, size_t bytes)
{
	void *allocation;

	/* A context rounds a small size up to a power of two, and adds a header. */
	memory->used += (int64) (bytes < ALLOCSET_SEPARATE_THRESHOLD ? 2 * bytes : bytes) + 16;
	if (memory->job != NULL && memory->used > memory->held)
	{
		gj_client_hold(memory->job, memory->used + RESERVE_BYTES - memory->held);
		memory->held = memory->used + RESERVE_BYTES;
	}
	allocation = MemoryContextAllocHuge(memory->context, bytes);
	gj_prefer_huge_pages(allocation, bytes);
	return allocation;
}

void
gj_key_memory_free(GjKeyMemory *memory)
{
	GjKeyMemory freed = *memory;

	MemoryContextDelete(freed.context);
	if (freed.held > 0)
		gj_client_hold(freed.job, -freed.held);
}
