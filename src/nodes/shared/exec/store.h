/*
 * store.h
 *		Rows kept in chunks, in this process's memory or in a parallel query's, and past a
 *		limit in temporary files.
 *
 * A handle names a row in every process that shares the store, and is the row's id in the engine.
 * A draft is a row that any process may later replace, for all of them, with an equal one that is
 * quicker to use.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_STORE_H
#define GPUJOIN_NODES_SHARED_EXEC_STORE_H

#include "access/htup_details.h"
#include "storage/spin.h"
#include "utils/dsa.h"

#include "columns/distance_expr.h"
#include "nodes/shared/exec/slabs.h"
#include "nodes/shared/exec/spill.h"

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
	int64 bytes;      /* in memory */
	int64 slab_bytes; /* of those */
	int64 spilled_bytes;
	int files;
	int64 chunks[GJ_STORE_LISTS]; /* the handle of each class's latest chunk or file, or 0 */
	GjSpillFolder folder;         /* with an area, the leader must initialize this, once */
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
	GjJobHandle
		*job; /* counts the memory of a store that has a limit, and lends it slabs; or NULL */
	struct GjStoreChunk *filling[GJ_STORE_LISTS];
	int64 filling_handles[GJ_STORE_LISTS];
	GjSpill *spill;                  /* or NULL until this process needs a file */
	int64 file_ends[GJ_STORE_LISTS]; /* of those that it writes, or 0 */
	int64 spilled_bytes;             /* that the index does not count yet */
	bool is_full;                    /* so drafts stay as they are */
} GjStore;

/* Containers often have only 64 MB in /dev/shm. */
extern int64 gj_free_shared_bytes(void);

extern void gj_store_index_init(GjStoreIndex *index);

/* Turns to other rows, and leaves the present ones as they are. A store with a limit ends so. */
extern void gj_store_use(GjStore *store, GjStoreIndex *index, dsa_area *area);

/* Frees the chunks, which nobody else may be using, and leaves the store empty. */
extern void gj_store_clear(GjStore *store);

/* Returns the handle. */
extern int64 gj_store_add(GjStore *store, GjRowClass class, GjStoredRow codes, Datum *values,
						  bool *nulls, bool is_draft);

/* Whether memory is plentiful enough to be spent on speed, for the next rows of a class. */
extern bool gj_store_is_roomy(const GjStore *store, GjRowClass class);

/* Replaces a draft, if memory has room. */
extern void gj_store_replace(GjStore *store, int64 draft, Datum *values, bool *nulls);

/* Each process that adds to a store with a limit must call this before any reads from it. */
extern void gj_store_seal(GjStore *store);

/* Only for a row that is not GJ_SPILLED. */
static inline void *
gj_store_address(const GjStore *store, int64 handle)
{
	if (handle & GJ_IN_SLAB)
		return gj_slab_address(store->job, handle);
	return store->area != NULL ? dsa_get_address(store->area, (dsa_pointer) handle)
							   : (void *) (intptr_t) handle;
}

static inline void
gj_store_prefetch(const GjStore *store, int64 handle)
{
	const char *row;

	if (unlikely(handle & GJ_SPILLED))
		return;
	row = gj_store_address(store, handle);
	__builtin_prefetch(row + sizeof(GjStoredRow));
	__builtin_prefetch(row + sizeof(GjStoredRow) + 64);
}

extern GjStoredRow gj_store_codes(GjStore *store, int64 handle);

/* The values are good until the next call for this store. True for a draft that can be replaced. */
extern bool gj_store_deform(GjStore *store, int64 handle, Datum *values, bool *nulls);

/* Goes through the rows of a class, once all are added. The handle after the last is 0. */
static inline GjChunkCursor
gj_store_scan(const GjStore *store, GjRowClass class)
{
	return (GjChunkCursor){store->index->chunks[class], 0};
}

extern int64 gj_store_next(GjStore *store, GjChunkCursor *cursor);

#endif
