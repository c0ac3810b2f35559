/*
 * store.h
 *		Rows kept in local or shared memory, and past a limit in temporary files.
 *
 * A handle names a row in every process that shares the store, and is an inner row's id in the
 * engine. It is a pointer, a dsa_pointer, or has GJ_IN_SLAB or GJ_SPILLED set. A draft is a row
 * with a TOAST pointer, which any process may replace, for all of them, with a detoasted copy.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_STORE_H
#define GPUJOIN_NODES_SHARED_EXEC_STORE_H

#include "access/htup_details.h"
#include "storage/spin.h"
#include "utils/dsa.h"

#include "client/job.h"
#include "columns/distance_expr.h"
#include "nodes/shared/exec/spill.h"

/* Marks a handle as an offset into the job's slabs, valid while the process has the job. */
#define GJ_IN_SLAB ((int64) 1 << 61)

#define GJ_MOST_PREFETCHED_BYTES 8192

/* A store has one list of chunks for each GjRowClass. */
#define GJ_STORE_LISTS (GJ_ROW_EXCLUDED + 1)

/* The header of a stored row: its codes, as the engine compares them. A MinimalTuple follows. */
typedef struct GjStoredRow
{
	int64 group;
	int64 key;
} GjStoredRow;

/* The part of a store that all its processes share. */
typedef struct GjStoreIndex
{
	slock_t lock;
	int64 bytes;      /* in memory */
	int64 slab_bytes; /* the part of bytes that is in slabs */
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
	int64 limit;       /* bytes */
	const int64 *band; /* if set, the code that is stored after the tuple of each row added */
	GjJobHandle *job;  /* is charged for the memory, and lends slabs; or NULL */
	struct GjStoreChunk *filling[GJ_STORE_LISTS];
	int64 filling_handles[GJ_STORE_LISTS];
	GjSpill *spill;                  /* or NULL until this process needs a file */
	int64 file_ends[GJ_STORE_LISTS]; /* the end of each file that this process writes, or 0 */
	int64 spilled_bytes;             /* that the index does not count yet */
	bool is_full;                    /* memory has no room to replace drafts */
} GjStore;

/* The free space for dynamic shared memory. Containers often have only 64 MB in /dev/shm. */
extern int64 gj_free_shared_bytes(void);

extern void gj_store_index_init(GjStoreIndex *index);

/* Points the store at another index and area, and closes its files. It frees no rows. */
extern void gj_store_use(GjStore *store, GjStoreIndex *index, dsa_area *area);

/* Frees the chunks, which nobody else may be using, and leaves the store empty. */
extern void gj_store_clear(GjStore *store);

/* Stores a row in the list of its class, and returns its handle, which is never 0. */
extern int64 gj_store_add(GjStore *store, GjRowClass class, GjStoredRow codes, Datum *values,
						  bool *nulls, bool is_draft);

/* Whether memory is plentiful enough to be spent on speed, for the next rows of a class. */
extern bool gj_store_is_roomy(const GjStore *store, GjRowClass class);

/* Replaces a draft, if memory has room. */
extern void gj_store_replace(GjStore *store, int64 draft, Datum *values, bool *nulls);

/* Each process that adds to a store with a limit must call this before any reads from it. */
extern void gj_store_seal(GjStore *store);

/* The address of a row or a chunk that is in memory. */
static inline void *
gj_store_address(const GjStore *store, int64 handle)
{
	uint64 offset = (uint64) (handle & ~GJ_IN_SLAB);

	Assert(!(handle & GJ_SPILLED));
	if (handle & GJ_IN_SLAB)
		return gj_client_slab(store->job, (int64) (offset / GJ_BUFFER_BYTES)) +
			   offset % GJ_BUFFER_BYTES;
	return store->area != NULL ? dsa_get_address(store->area, (dsa_pointer) handle)
							   : (void *) (intptr_t) handle;
}

/* Maps a row's slab, if it has one. Returns false if the engine cannot lend that any more. */
static inline bool
gj_store_can_read(const GjStore *store, int64 handle)
{
	return !(handle & GJ_IN_SLAB) ||
		   (store->job != NULL &&
			gj_client_slab(store->job, (handle & ~GJ_IN_SLAB) / (int64) GJ_BUFFER_BYTES) != NULL);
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

/* Fetches what gj_store_prefetch(), which should have come well before, left of a long row. */
static inline void
gj_store_prefetch_rest(const GjStore *store, int64 handle)
{
	const char *tuple;
	uint32 bytes;

	if (unlikely(handle & GJ_SPILLED))
		return;
	tuple = (const char *) gj_store_address(store, handle) + sizeof(GjStoredRow);
	bytes = Min(((const MinimalTupleData *) tuple)->t_len, GJ_MOST_PREFETCHED_BYTES);
	for (uint32 offset = 128; offset < bytes; offset += 64)
		__builtin_prefetch(tuple + offset, 0, 2);
}

/* A mark that one process may set on a row in memory, for others to read after a lock. */
extern void gj_store_mark(GjStore *store, int64 handle);
extern bool gj_store_is_marked(GjStore *store, int64 handle);

extern GjStoredRow gj_store_codes(GjStore *store, int64 handle);

/* The code of a row's band value, in a store whose band is set. */
extern int64 gj_store_band(GjStore *store, int64 handle);

/* Fills values and nulls, valid until the store's next call. True for a draft to be replaced. */
extern bool gj_store_deform(GjStore *store, int64 handle, Datum *values, bool *nulls);

/* Begins a scan of a class's rows. gj_store_next() returns their handles, and then 0. */
static inline GjChunkCursor
gj_store_scan(const GjStore *store, GjRowClass class)
{
	return (GjChunkCursor){store->index->chunks[class], 0};
}

extern int64 gj_store_next(GjStore *store, GjChunkCursor *cursor);

#endif
