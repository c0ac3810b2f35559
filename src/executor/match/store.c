/*
 * store.c
 *		Forming tuples in chunks, and finding them again.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "executor/match/store.h"

/* Each of a process's chunks is twice the size of its last, between these. */
#define FIRST_CHUNK_BYTES (16 * 1024)
#define LARGEST_CHUNK_BYTES (1024 * 1024)

typedef struct GjStoreChunk
{
	int64 next;
	size_t used; /* both include this header */
	size_t size;
} GjStoreChunk;

static MinimalTuple
tuple_of(GjStoredRow *row)
{
	return (MinimalTuple) (row + 1);
}

static size_t
row_bytes(size_t tuple_bytes)
{
	return sizeof(GjStoredRow) + MAXALIGN(tuple_bytes);
}

void
gj_store_index_init(GjStoreIndex *index)
{
	memset(index, 0, sizeof(*index));
	SpinLockInit(&index->lock);
}

void
gj_store_clear(GjStore *store)
{
	for (int list = 0; list < GJ_STORE_LISTS; list++)
	{
		int64 handle = store->index->chunks[list];

		while (store->area != NULL && handle != 0)
		{
			int64 next = ((GjStoreChunk *) gj_store_address(store, handle))->next;

			dsa_free(store->area, (dsa_pointer) handle);
			handle = next;
		}
		store->filling[list] = NULL;
	}
	MemoryContextReset(store->context);
	gj_store_index_init(store->index);
}

static void
charge(GjStore *store, size_t bytes)
{
	int64 total;

	SpinLockAcquire(&store->index->lock);
	total = store->index->bytes += (int64) bytes;
	SpinLockRelease(&store->index->lock);
	if (total > store->limit)
		ereport(
			ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("the join does not fit in host memory"),
			errdetail("Its inner rows take more than %lld kB.", (long long) store->limit / 1024),
			errhint("Raise gpujoin.host_memory_limit, select fewer columns, or set "
					"gpujoin.enable_distance_join to off."));
}

static pg_noinline GjStoreChunk *
add_chunk(GjStore *store, GjRowClass class, size_t needed)
{
	const GjStoreChunk *last = store->filling[class];
	size_t usual = last != NULL ? Min(2 * last->size, LARGEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
	size_t size = Max(usual, sizeof(GjStoreChunk) + needed);
	GjStoreChunk *chunk;
	int64 handle;

	charge(store, size);
	handle = store->area != NULL ? (int64) dsa_allocate_extended(store->area, size, DSA_ALLOC_HUGE)
								 : (intptr_t) MemoryContextAllocHuge(store->context, size);
	chunk = gj_store_address(store, handle);
	*chunk = (GjStoreChunk){.used = sizeof(GjStoreChunk), .size = size};

	SpinLockAcquire(&store->index->lock);
	chunk->next = store->index->chunks[class];
	store->index->chunks[class] = handle;
	SpinLockRelease(&store->index->lock);
	store->filling_handles[class] = handle;
	return store->filling[class] = chunk;
}

int64
gj_store_add(GjStore *store, GjRowClass class, GjStoredRow codes, Datum *values, bool *nulls)
{
	int count = store->columns->natts;
	bool has_null = memchr(nulls, true, count) != NULL;
	size_t header = MAXALIGN(SizeofMinimalTupleHeader + (has_null ? BITMAPLEN(count) : 0));
	size_t data = heap_compute_data_size(store->columns, values, nulls);
	size_t bytes = row_bytes(header + data);
	GjStoreChunk *chunk = store->filling[class];
	GjStoredRow *row;
	MinimalTuple tuple;

	if (unlikely(header + data > MaxAllocSize))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row of the join is too large"),
				errhint("Set gpujoin.enable_distance_join to off."));
	if (unlikely(chunk == NULL || chunk->size - chunk->used < bytes))
		chunk = add_chunk(store, class, bytes);
	row = (GjStoredRow *) ((char *) chunk + chunk->used);
	*row = codes;

	/* Padding must be zero, or it would be taken for a short varlena. */
	tuple = memset(tuple_of(row), 0, header + data);
	tuple->t_len = header + data;
	tuple->t_infomask2 = count;
	tuple->t_hoff = header + MINIMAL_TUPLE_OFFSET;
	heap_fill_tuple(store->columns, values, nulls, (char *) tuple + header, data,
					&tuple->t_infomask, has_null ? tuple->t_bits : NULL);
	chunk->used += bytes;
	return store->filling_handles[class] + (int64) (chunk->used - bytes);
}

void
gj_store_deform(const GjStore *store, int64 handle, Datum *values, bool *nulls)
{
	MinimalTuple tuple = tuple_of(gj_store_address(store, handle));
	HeapTupleData heap = {.t_len = tuple->t_len + MINIMAL_TUPLE_OFFSET,
						  .t_data = (HeapTupleHeader) ((char *) tuple - MINIMAL_TUPLE_OFFSET)};

	heap_deform_tuple(&heap, store->columns, values, nulls);
}

int64
gj_store_next(const GjStore *store, GjChunkCursor *cursor)
{
	while (cursor->chunk != 0)
	{
		GjStoreChunk *chunk = gj_store_address(store, cursor->chunk);
		size_t offset = Max(cursor->offset, sizeof(GjStoreChunk));

		if (offset < chunk->used)
		{
			cursor->offset =
				offset + row_bytes(tuple_of((GjStoredRow *) ((char *) chunk + offset))->t_len);
			return cursor->chunk + (int64) offset;
		}
		*cursor = (GjChunkCursor){chunk->next, 0};
	}
	return 0;
}
