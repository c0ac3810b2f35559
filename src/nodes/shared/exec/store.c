/*
 * store.c
 *		Forming tuples in chunks, and finding them again.
 *
 * Each class of rows has a linked list of chunks. A chunk is in local memory, in a dynamic shared
 * area, in a slab, or a whole file, which holds the handle of the next chunk and then rows.
 */
#include "postgres.h"

#include <sys/statvfs.h>

#include "port/atomics.h"
#include "storage/dsm_impl.h"
#include "utils/memutils.h"

#include "nodes/shared/exec/store.h"
#include "support/compat.h"
#include "support/ensure.h"
#include "support/huge_pages.h"
#include "support/write_prefetch.h"

/* Each of a process's chunks is twice the size of its last, between these. */
#define FIRST_CHUNK_BYTES (16 * 1024)
#define LARGEST_CHUNK_BYTES (1024 * 1024)

/* A local store of this size goes on in chunks of huge pages, since its rows are read at random. */
#define HUGE_FROM_BYTES ((int64) 8 << 20)
#define HUGE_CHUNK_BYTES ((size_t) 16 << 20)
#define HUGE_CHUNKS_IN_LIMIT 32

/* In a shared store, a chunk that would be so large is a whole slab if one can be had. */
#define SLAB_FROM_BYTES (256 * 1024)

/* A store takes this much before it asks the engine for room in the memory of all joins. */
#define UNCOUNTED_BYTES ((int64) 256 * 1024)

/* Left free in /dev/shm, for the first segments of an area. */
#define SHARED_RESERVE ((int64) 4 << 20)

/* Marks a draft in t_infomask2. A draft ends with the handle of its replacement, or 0. */
#define IS_DRAFT HEAP_TUPLE_HAS_MATCH

/* gj_store_mark()'s bit of t_infomask, which a minimal tuple has no use for. */
#define IS_MARKED HEAP_XMAX_INVALID

typedef struct GjStoreChunk
{
	int64 next;
	size_t used; /* both include this header */
	size_t size;
} GjStoreChunk;

StaticAssertDecl((sizeof(GjStoreChunk) | sizeof(GjStoredRow)) % MAXIMUM_ALIGNOF == 0,
				 "tuples must be aligned");

static MinimalTuple
tuple_of(GjStoredRow *row)
{
	return (MinimalTuple) (row + 1);
}

static pg_atomic_uint64 *
successor_of(MinimalTuple draft)
{
	return (pg_atomic_uint64 *) ((char *) draft + draft->t_len) - 1;
}

static size_t
row_bytes(const GjStore *store, size_t tuple_bytes)
{
	return sizeof(GjStoredRow) + MAXALIGN(tuple_bytes) + (store->band != NULL ? sizeof(int64) : 0);
}

/* Writes what a row of so many bytes has beside its tuple. */
static inline void
write_codes(const GjStore *store, GjStoredRow *row, size_t bytes, GjStoredRow codes)
{
	*row = codes;
	if (store->band != NULL)
		((int64 *) ((char *) row + bytes))[-1] = *store->band;
}

void
gj_store_index_init(GjStoreIndex *index)
{
	memset(index, 0, offsetof(GjStoreIndex, folder));
	SpinLockInit(&index->lock);
}

static GjSpill *
spill_of(GjStore *store)
{
	if (store->spill == NULL)
		store->spill =
			gj_spill_begin(store->context, store->area != NULL ? &store->index->folder : NULL);
	return store->spill;
}

void
gj_store_use(GjStore *store, GjStoreIndex *index, dsa_area *area)
{
	if (store->spill != NULL)
		gj_spill_end(store->spill);
	*store = (GjStore){index, area, store->context, store->columns, store->limit, store->band};
}

static int64
next_chunk(GjStore *store, int64 handle)
{
	int64 next;

	if (!(handle & GJ_SPILLED))
		return ((GjStoreChunk *) gj_store_address(store, handle))->next;
	gj_spill_read(spill_of(store), handle, &next, sizeof(next), false);
	return next;
}

void
gj_store_clear(GjStore *store)
{
	for (int list = 0; list < GJ_STORE_LISTS; list++)
	{
		int64 handle = store->index->chunks[list];

		while (store->area != NULL && handle != 0 && gj_store_can_read(store, handle))
		{
			int64 next = next_chunk(store, handle);

			if (!(handle & (GJ_SPILLED | GJ_IN_SLAB)))
				dsa_free(store->area, (dsa_pointer) handle);
			handle = next;
		}
	}
	gj_store_use(store, store->index, store->area);
	if (store->area != NULL && store->index->files > 0)
		SharedFileSetDeleteAll(&store->index->folder.files);
	MemoryContextReset(store->context);
	gj_store_index_init(store->index);
}

int64
gj_free_shared_bytes(void)
{
	struct statvfs space;

	if (dynamic_shared_memory_type != DSM_IMPL_POSIX || statvfs("/dev/shm", &space) != 0)
		return PG_INT64_MAX;
	return (int64) space.f_bavail * (int64) space.f_frsize;
}

/*
 * Counts bytes against the store's limit, or returns false. An area grows by up to half its size at
 * once, and raises an error if it cannot, so a store leaves as much of /dev/shm free as it takes.
 */
static bool
charge(GjStore *store, int64 bytes, bool for_slab)
{
	GjStoreIndex *index = store->index;
	int64 most_in_area =
		store->area != NULL && !for_slab ? gj_free_shared_bytes() - SHARED_RESERVE : PG_INT64_MAX;
	bool fits;

	SpinLockAcquire(&index->lock);
	fits = bytes < 0 || (index->bytes + bytes <= store->limit &&
						 index->bytes - index->slab_bytes + bytes <= most_in_area);
	index->bytes += fits ? bytes : 0;
	index->slab_bytes += fits && for_slab ? bytes : 0;
	SpinLockRelease(&index->lock);
	return fits;
}

/* Returns the handle of a new slab, or 0 if the limit or the engine allows none. */
static int64
allocate_slab(GjStore *store)
{
	int64 number;

	if (!charge(store, GJ_BUFFER_BYTES, true))
		return 0;
	if ((number = gj_client_add_slab(store->job)) >= 0)
		return GJ_IN_SLAB | number * (int64) GJ_BUFFER_BYTES;
	charge(store, -(int64) GJ_BUFFER_BYTES, true);
	return 0;
}

static int64
allocate(GjStore *store, size_t size)
{
	if (!charge(store, (int64) size, false))
		return 0;
	if (store->job != NULL && store->index->bytes > UNCOUNTED_BYTES &&
		!gj_client_ask_room(store->job, (int64) size))
	{
		charge(store, -(int64) size, false);
		return 0;
	}
	return store->area != NULL ? (int64) dsa_allocate_extended(store->area, size, DSA_ALLOC_HUGE)
							   : (intptr_t) MemoryContextAllocHuge(store->context, size);
}

/* Returns the handle of a chunk of HUGE_CHUNK_BYTES, or 0 if the store is not to have one. */
static int64
allocate_huge_pages(GjStore *store, GjRowClass class, size_t needed)
{
	int64 handle;

	if (store->area != NULL || store->job == NULL || class != GJ_ROW_USABLE ||
		store->index->bytes < HUGE_FROM_BYTES || needed > HUGE_CHUNK_BYTES ||
		store->limit < HUGE_CHUNKS_IN_LIMIT * (int64) HUGE_CHUNK_BYTES ||
		(handle = allocate(store, HUGE_CHUNK_BYTES)) == 0)
		return 0;
	gj_prefer_huge_pages(gj_store_address(store, handle), HUGE_CHUNK_BYTES);
	return handle;
}

/* Makes handle the head of a class's list of chunks, and returns the previous head. */
static int64
put_first(GjStore *store, GjRowClass class, int64 handle)
{
	int64 next;

	SpinLockAcquire(&store->index->lock);
	next = store->index->chunks[class];
	store->index->chunks[class] = handle;
	SpinLockRelease(&store->index->lock);
	return next;
}

/* Adds a chunk with room for needed bytes. NULL if memory is full, or this process has spilled. */
static pg_noinline GjStoreChunk *
add_chunk(GjStore *store, GjRowClass class, size_t needed)
{
	const GjStoreChunk *last = store->filling[class];
	size_t usual = last != NULL ? Min(2 * last->size, LARGEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
	size_t size = Max(usual, sizeof(GjStoreChunk) + needed);
	GjStoreChunk *chunk;
	int64 handle;

	if (store->spill != NULL)
		return NULL;
	if (store->area != NULL && usual >= SLAB_FROM_BYTES && size <= GJ_BUFFER_BYTES &&
		(handle = allocate_slab(store)) != 0)
		size = GJ_BUFFER_BYTES;
	else if ((handle = allocate_huge_pages(store, class, size)) != 0)
		size = HUGE_CHUNK_BYTES;
	else if ((handle = allocate(store, size)) == 0)
		return NULL;
	GJ_ENSURE(!(handle & GJ_SPILLED));
	chunk = gj_store_address(store, handle);
	*chunk = (GjStoreChunk){put_first(store, class, handle), sizeof(GjStoreChunk), size};
	store->filling_handles[class] = handle;
	return store->filling[class] = chunk;
}

static void
add_file(GjStore *store, GjRowClass class)
{
	int number;
	int64 file;
	int64 next;

	SpinLockAcquire(&store->index->lock);
	number = store->index->files++;
	SpinLockRelease(&store->index->lock);
	file = gj_spill_create(store->spill, number);
	next = put_first(store, class, file);
	gj_spill_append(store->spill, file, &next, sizeof(next));
	store->file_ends[class] = file + (int64) sizeof(next);
}

static pg_noinline int64
spill_row(GjStore *store, GjRowClass class, GjStoredRow *row, size_t bytes)
{
	if (store->file_ends[class] == 0)
		add_file(store, class);
	gj_spill_append(store->spill, store->file_ends[class], row, bytes);
	store->file_ends[class] += (int64) bytes;
	store->spilled_bytes += (int64) bytes;
	return store->file_ends[class] - (int64) bytes;
}

static inline void
begin_tuple(const GjStore *store, MinimalTuple tuple, size_t header, size_t length)
{
	tuple->t_len = length;
	tuple->t_infomask2 = store->columns->natts;
	tuple->t_infomask = 0;
	tuple->t_hoff = header + MINIMAL_TUPLE_OFFSET;
}

/* Returns the handle of the row that has been written at the end of a class's chunk. */
static inline int64
take_room(GjStore *store, GjRowClass class, size_t bytes)
{
	gj_prefetch_for_writing((char *) store->filling[class] + store->filling[class]->used, bytes);
	store->filling[class]->used += bytes;
	Assert(store->filling[class]->used <= store->filling[class]->size);
	return store->filling_handles[class] + (int64) (store->filling[class]->used - bytes);
}

/* Stores any row. Returns its handle, or 0 if memory is full and may_spill is false. */
static pg_noinline int64
add_row(GjStore *store, GjRowClass class, GjStoredRow codes, Datum *values, bool *nulls,
		bool is_draft, bool may_spill)
{
	int count = store->columns->natts;
	bool has_null = memchr(nulls, true, count) != NULL;
	size_t header = MAXALIGN(SizeofMinimalTupleHeader + (has_null ? BITMAPLEN(count) : 0));
	size_t data = heap_compute_data_size(store->columns, values, nulls);
	size_t length = is_draft ? MAXALIGN(header + data) + sizeof(pg_atomic_uint64) : header + data;
	size_t bytes = row_bytes(store, length);
	GjStoreChunk *chunk = store->filling[class];
	GjStoredRow *row;
	MinimalTuple tuple;

	if (unlikely(length > MaxAllocSize))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row of the join is too large"),
				errhint("Set gpujoin.enable_distance_join and gpujoin.enable_hash_join to off."));
	if (unlikely(chunk == NULL || chunk->size - chunk->used < bytes))
		chunk = add_chunk(store, class, bytes);
	if (chunk == NULL && !may_spill)
		return 0;
	row = likely(chunk != NULL) ? (void *) ((char *) chunk + chunk->used)
								: gj_spill_buffer(spill_of(store), bytes);
	write_codes(store, row, bytes, codes);

	/* Padding must be zero, or it would be taken for a short varlena. */
	tuple = memset(tuple_of(row), 0, MAXALIGN(length));
	begin_tuple(store, tuple, header, length);
	heap_fill_tuple(store->columns, values, nulls, (char *) tuple + header, data,
					&tuple->t_infomask, has_null ? tuple->t_bits : NULL);
	if (unlikely(chunk == NULL))
		return spill_row(store, class, row, bytes);
	if (is_draft)
	{
		tuple->t_infomask2 |= IS_DRAFT;
		pg_atomic_init_u64(successor_of(tuple), 0);
	}
	return take_room(store, class, bytes);
}

/* heap_fill_tuple() for the commonest rows. False at a NULL, a long value or the end of room. */
static inline bool
pack_plain(TupleDesc columns, const Datum *values, const bool *nulls, char *data, size_t room,
		   size_t *length)
{
	size_t offset = 0;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		const char *value = DatumGetPointer(values[i]);
		size_t bytes = column->attlen;

		if (nulls[i])
			return false;
		if (column->attlen > 0)
			offset = att_align_nominal(offset, column->attalign);
		else if (column->attlen == -1 && VARATT_IS_SHORT(value) && !VARATT_IS_EXTERNAL(value))
			bytes = VARSIZE_SHORT(value);
		else
			return false;
		if (offset + bytes > room)
			return false;

		if (column->attbyval)
			store_att_byval(data + offset, values[i], column->attlen);
		else if (bytes >= 16 && bytes <= 32)
		{
			/* A point, in two moves and no call. */
			memcpy(data + offset, value, 16);
			memcpy(data + offset + bytes - 16, value + bytes - 16, 16);
		}
		else
			memcpy(data + offset, value, bytes);
		offset += bytes;
	}
	*length = offset;
	return true;
}

int64
gj_store_add(GjStore *store, GjRowClass class, GjStoredRow codes, Datum *values, bool *nulls,
			 bool is_draft)
{
	size_t header = MAXALIGN(SizeofMinimalTupleHeader);
	GjStoreChunk *chunk = store->filling[class];
	size_t room = chunk != NULL ? MAXALIGN_DOWN(chunk->size - chunk->used) : 0;
	GjStoredRow *row;
	size_t data;

	if (is_draft || room < row_bytes(store, header))
		return add_row(store, class, codes, values, nulls, is_draft, true);
	row = (GjStoredRow *) ((char *) chunk + chunk->used);
	if (!pack_plain(store->columns, values, nulls, (char *) tuple_of(row) + header,
					room - row_bytes(store, header), &data))
		return add_row(store, class, codes, values, nulls, false, true);

	write_codes(store, row, row_bytes(store, header + data), codes);
	begin_tuple(store, tuple_of(row), header, header + data);
	return take_room(store, class, row_bytes(store, header + data));
}

/* A shared store that has had to turn from slabs to its area may soon fill /dev/shm. */
bool
gj_store_is_roomy(const GjStore *store, GjRowClass class)
{
	const GjStoreChunk *chunk = store->filling[class];

	return store->spill == NULL && store->index->bytes < store->limit / 2 &&
		   (store->area == NULL || chunk == NULL || chunk->size < SLAB_FROM_BYTES ||
			(store->filling_handles[class] & GJ_IN_SLAB) != 0);
}

/* If two processes replace one draft, either row will do. */
void
gj_store_replace(GjStore *store, int64 draft, Datum *values, bool *nulls)
{
	GjStoredRow *row = gj_store_address(store, draft);
	int64 successor = add_row(store, GJ_ROW_EXCLUDED, *row, values, nulls, false, false);

	Assert(tuple_of(row)->t_infomask2 & IS_DRAFT);
	store->is_full = successor == 0;
	if (successor != 0)
		pg_atomic_exchange_u64(successor_of(tuple_of(row)), (uint64) successor);
}

void
gj_store_seal(GjStore *store)
{
	if (store->spill == NULL)
		return;
	gj_spill_seal(store->spill);
	SpinLockAcquire(&store->index->lock);
	store->index->spilled_bytes += store->spilled_bytes;
	SpinLockRelease(&store->index->lock);
	store->spilled_bytes = 0;
}

/* The size of the spilled row at handle, or 0 at the end of its file. */
static size_t
spilled_row_bytes(GjStore *store, int64 handle, bool may_be_end)
{
	struct
	{
		GjStoredRow codes;
		uint32 length;
	} head;

	return gj_spill_read(spill_of(store), handle, &head, sizeof(head), may_be_end)
			   ? row_bytes(store, head.length)
			   : 0;
}

static pg_noinline GjStoredRow *
read_row(GjStore *store, int64 handle)
{
	size_t bytes = spilled_row_bytes(store, handle, false);
	GjStoredRow *row = gj_spill_buffer(store->spill, bytes);

	gj_spill_read(store->spill, handle, row, bytes, false);
	return row;
}

/* A page that is first read is mapped with those around it, but one that is written is not. */
void
gj_store_mark(GjStore *store, int64 handle)
{
	MinimalTuple tuple = tuple_of(gj_store_address(store, handle));

	if (!(tuple->t_infomask & IS_MARKED))
		tuple->t_infomask |= IS_MARKED;
}

bool
gj_store_is_marked(GjStore *store, int64 handle)
{
	return (tuple_of(gj_store_address(store, handle))->t_infomask & IS_MARKED) != 0;
}

GjStoredRow
gj_store_codes(GjStore *store, int64 handle)
{
	GjStoredRow codes;

	if (likely(!(handle & GJ_SPILLED)))
		return *(GjStoredRow *) gj_store_address(store, handle);
	gj_spill_read(spill_of(store), handle, &codes, sizeof(codes), false);
	return codes;
}

int64
gj_store_band(GjStore *store, int64 handle)
{
	GjStoredRow *row;
	int64 code;

	Assert(store->band != NULL);
	if (unlikely(handle & GJ_SPILLED))
	{
		handle += (int64) (spilled_row_bytes(store, handle, false) - sizeof(code));
		gj_spill_read(spill_of(store), handle, &code, sizeof(code), false);
		return code;
	}
	row = gj_store_address(store, handle);
	return ((int64 *) ((char *) row + row_bytes(store, tuple_of(row)->t_len)))[-1];
}

static MinimalTuple
latest_form(const GjStore *store, MinimalTuple draft)
{
	int64 successor = (int64) pg_atomic_read_u64(successor_of(draft));

	pg_read_barrier();
	return successor != 0 && gj_store_can_read(store, successor)
			   ? tuple_of(gj_store_address(store, successor))
			   : draft;
}

bool
gj_store_deform(GjStore *store, int64 handle, Datum *values, bool *nulls)
{
	MinimalTuple tuple = tuple_of(unlikely(handle & GJ_SPILLED) ? read_row(store, handle)
																: gj_store_address(store, handle));
	HeapTupleData heap;

	if (tuple->t_infomask2 & IS_DRAFT)
		tuple = latest_form(store, tuple);
	heap = (HeapTupleData){.t_len = tuple->t_len + MINIMAL_TUPLE_OFFSET,
						   .t_data = (HeapTupleHeader) ((char *) tuple - MINIMAL_TUPLE_OFFSET)};
	Assert(HeapTupleHeaderGetNatts(heap.t_data) == store->columns->natts);
	heap_deform_tuple(&heap, store->columns, values, nulls);
	return (tuple->t_infomask2 & IS_DRAFT) && !store->is_full;
}

/* The bytes of the row that a cursor is at, or 0 at the end of its chunk. */
static size_t
bytes_at(GjStore *store, GjChunkCursor *cursor)
{
	GjStoreChunk *chunk;

	if (unlikely(cursor->chunk & GJ_SPILLED))
	{
		cursor->offset = Max(cursor->offset, sizeof(int64));
		return spilled_row_bytes(store, cursor->chunk + (int64) cursor->offset, true);
	}
	chunk = gj_store_address(store, cursor->chunk);
	cursor->offset = Max(cursor->offset, sizeof(GjStoreChunk));
	return cursor->offset < chunk->used
			   ? row_bytes(store,
						   tuple_of((GjStoredRow *) ((char *) chunk + cursor->offset))->t_len)
			   : 0;
}

int64
gj_store_next(GjStore *store, GjChunkCursor *cursor)
{
	while (cursor->chunk != 0)
	{
		size_t bytes = bytes_at(store, cursor);

		cursor->offset += bytes;
		if (bytes > 0)
			return cursor->chunk + (int64) (cursor->offset - bytes);
		*cursor = (GjChunkCursor){next_chunk(store, cursor->chunk), 0};
	}
	return 0;
}
