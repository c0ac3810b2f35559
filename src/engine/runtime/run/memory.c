/*
 * memory.c
 *		A run's host memory, and the job's limit on it. The server's limit is the ledger's.
 */
#include <stdlib.h>

#include "engine/runtime/host.h"
#include "engine/runtime/run/state.h"

#define ALIGNMENT 64

/* Stands ALIGNMENT bytes before the memory that gj_run_alloc() returns. */
typedef struct GjAllocation
{
	struct GjAllocation *next;
	struct GjAllocation **link;
	int64_t bytes;
} GjAllocation;

static_assert(sizeof(GjAllocation) <= ALIGNMENT, "the header must fit before the memory");

int64_t
gj_run_memory_limit(const GjRun *run)
{
	int64_t total = gj_ledger_limit();

	return run->family->memory_limit < total ? run->family->memory_limit : total;
}

GjAccount *
gj_run_account(GjRun *run)
{
	return &run->family->account;
}

bool
gj_run_has_room(const GjRun *run, int64_t bytes)
{
	bool room;

	gj_run_lock(run);
	room = run->family->memory + bytes <= run->family->memory_limit;
	gj_run_unlock(run);
	return room;
}

bool
gj_run_charge(GjRun *run, int64_t bytes)
{
	GjFamily *family = run->family;
	int64_t total;
	bool allowed;

	gj_run_lock(run);
	total = family->memory + bytes;
	allowed = total <= family->memory_limit;
	if (allowed)
		family->memory = total;
	if (family->memory > family->stats.host_bytes)
		family->stats.host_bytes = family->memory;
	gj_run_unlock(run);

	if (!allowed)
		gj_run_fail(run, GJ_ERROR_HOST_MEMORY,
					"The join needs at least %lld kB of host memory, and may use %lld kB.",
					(long long) (total + 1023) / 1024, (long long) family->memory_limit / 1024);
	return allowed;
}

void *
gj_run_alloc(GjRun *run, size_t bytes)
{
	size_t size = (bytes + (size_t) 2 * ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	GjAllocation *allocation;

	if (!gj_run_charge(run, (int64_t) size) ||
		!gj_ledger_charge(run, &run->family->account, (int64_t) size))
		return NULL;
	allocation = aligned_alloc(ALIGNMENT, size);
	if (allocation == NULL)
	{
		gj_run_fail(run, GJ_ERROR_SYSTEM_MEMORY, "The system refused a request for %zu kB.",
					size / 1024);
		gj_ledger_release(&run->family->account, (int64_t) size);
		return NULL;
	}
	gj_host_prefer_huge_pages(allocation, size);

	gj_run_lock(run);
	*allocation = (GjAllocation){run->allocations, &run->allocations, (int64_t) size};
	if (allocation->next != NULL)
		allocation->next->link = &allocation->next;
	run->allocations = allocation;
	gj_run_unlock(run);
	return (char *) allocation + ALIGNMENT;
}

void
gj_run_free(GjRun *run, void *memory)
{
	GjAllocation *allocation;
	int64_t bytes;

	if (memory == NULL)
		return;
	allocation = (GjAllocation *) ((char *) memory - ALIGNMENT);
	gj_run_lock(run);
	assert(*allocation->link == allocation);
	*allocation->link = allocation->next;
	if (allocation->next != NULL)
		allocation->next->link = allocation->link;
	bytes = allocation->bytes;
	run->family->memory -= bytes;
	gj_run_unlock(run);
	free(allocation);
	gj_ledger_release(&run->family->account, bytes);
}

void
gj_run_free_all(GjRun *run)
{
	for (GjAllocation *allocation = run->allocations, *next; allocation != NULL; allocation = next)
	{
		next = allocation->next;
		gj_run_free(run, (char *) allocation + ALIGNMENT);
	}
}
