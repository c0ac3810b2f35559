/*
 * store.h
 *		Rows kept in chunks, in this process's memory or in a parallel query's.
 *
 * A handle names a row in every process that shares the store, and is the row's id in the engine.
 */
#ifndef GPUJOIN_STORE_H
#define GPUJOIN_STORE_H

#include "access/htup_details.h"
#include "storage/spin.h"
#include "utils/dsa.h"

#include "columns/measure.h"

/* Excluded rows are never looked for, so they share the last list. */
#define GJ_STORE_LISTS (GJ_ROW_EXCLUDED + 1)

/* A MinimalTuple follows. */
typedef struct GjStoredRow
{
	int64 group;
	int64 key;
} GjStoredRow;

/* What the processes share. */
typedef struct GjStoreIndex
{
	slock_t lock;
	int64 bytes;
	int64 chunks[GJ_STORE_LISTS]; /* the handle of each class's latest, or 0 */
} GjStoreIndex;

typedef struct GjChunkCursor
{
	int64 chunk;
	size_t offset;
} GjChunkCursor;

typedef struct GjStore
{
	GjStoreIndex *index;
	dsa_area *area;        /* or NULL */
	MemoryContext context; /* of the chunks, without an area */
	TupleDesc columns;
	int64 limit; /* bytes */
	struct GjStoreChunk *filling[GJ_STORE_LISTS];
	int64 filling_handles[GJ_STORE_LISTS];
} GjStore;

extern void gj_store_index_init(GjStoreIndex *index);

/* Frees the chunks, which nobody else may be using, and leaves the store empty. */
extern void gj_store_clear(GjStore *store);

/* Returns the handle. Raises an error at the limit. */
extern int64 gj_store_add(GjStore *store, GjRowClass class, GjStoredRow codes, Datum *values,
						  bool *nulls);

static inline void *
gj_store_address(const GjStore *store, int64 handle)
{
	return store->area != NULL ? dsa_get_address(store->area, (dsa_pointer) handle)
							   : (void *) (intptr_t) handle;
}

extern void gj_store_deform(const GjStore *store, int64 handle, Datum *values, bool *nulls);

/* Goes through the rows of a class, once all are added. The handle after the last is 0. */
static inline GjChunkCursor
gj_store_scan(const GjStore *store, GjRowClass class)
{
	return (GjChunkCursor){store->index->chunks[class], 0};
}

extern int64 gj_store_next(const GjStore *store, GjChunkCursor *cursor);

#endif
