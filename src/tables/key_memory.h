/*
 * key_memory.h
 *		The leader's own memory for ids and groups, which counts against its job's limits.
 */
#ifndef GPUJOIN_TABLES_KEY_MEMORY_H
#define GPUJOIN_TABLES_KEY_MEMORY_H

#include "client/job.h"

typedef struct GjKeyMemory
{
	GjJobHandle *job; /* or NULL, for the few keys of a join on an index */
	MemoryContext context;
	int64 held; /* bytes that the engine has counted */
	int64 used;
} GjKeyMemory;

/* Makes a child of the current context, which holds the struct too. */
extern GjKeyMemory *gj_key_memory_create(GjJobHandle *job);

/* Uninitialized memory. It may wait for other joins, or raise the error of a memory limit. */
extern void *gj_key_memory_alloc(GjKeyMemory *memory, size_t bytes);

/* Frees it all, and tells the engine. Once the job is closed, just delete the context. */
extern void gj_key_memory_free(GjKeyMemory *memory);

#endif
