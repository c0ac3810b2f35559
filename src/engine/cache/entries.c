/*
 * entries.c
 *		Adds entries to a cache, marks them dead, and lists or copies them.
 */
#include "engine/cache/state.h"
#include "engine/join/ids.h"
#include "engine/join/rows.h"
#include "engine/runtime/ledger/ledger.h"

#define LEAST_ROOM 1024

/* Copies go on to the end of a block, and over several until there are so many. */
#define ENOUGH_COPIES 96
#define MOST_COPIED_BLOCKS 64

#define ROW_MASK ((1 << GJ_TID_ROW_BITS) - 1)

GjBuffer *
gj_cache_take_buffer(GjCache *cache)
{
	return gj_ledger_take_buffer(cache->run, gj_run_account(cache->run));
}

void
gj_cache_free_buffers(GjCache *cache)
{
	for (int32_t i = 0; i < cache->entries.rows.chunk_count; i++)
		gj_ledger_give_back(cache->entries.rows.chunks[i].buffer);
}

/* A copy of an array in larger memory, or NULL if the run has stopped. */
static void *
enlarged(GjRun *run, void *array, size_t bytes, size_t new_bytes)
{
	void *larger = gj_run_alloc(run, new_bytes);

	if (larger == NULL)
		return NULL;
	if (array != NULL)
		memcpy(larger, array, bytes);
	gj_run_free(run, array);
	return larger;
}

/* The slot of a TID's latest entry, or the empty one that it would get. */
static uint32_t *
slot_of(const GjCacheEntries *entries, int64_t tid)
{
	uint64_t mask = 2 * entries->room - 1;
	uint64_t at = gj_id_hash(tid) & mask;

	while (entries->slots[at] != 0 && entries->tids[entries->slots[at] - 1] != tid)
		at = (at + 1) & mask;
	return &entries->slots[at];
}

static bool
make_room_for_entry(GjCache *cache)
{
	GjCacheEntries *entries = &cache->entries;
	size_t count = entries->count;
	size_t room = count > 0 ? 2 * count : LEAST_ROOM;

	if (entries->count < entries->room)
		return true;
	if (entries->count > GJ_MAX_ROWS / 2)
		gj_run_fail(cache->run, GJ_ERROR_TOO_MANY_ROWS,
					"The index has too many entries for a cache.");
	if (gj_run_stopped(cache->run) ||
		(entries->tids = enlarged(cache->run, entries->tids, count * sizeof(int64_t),
								  room * sizeof(int64_t))) == NULL ||
		(entries->kinds = enlarged(cache->run, entries->kinds, count, room)) == NULL ||
		(entries->places = enlarged(cache->run, entries->places, count * sizeof(uint32_t),
									room * sizeof(uint32_t))) == NULL ||
		(entries->slots = enlarged(cache->run, entries->slots, 0, 2 * room * sizeof(uint32_t))) ==
			NULL)
		return false;
	entries->room = (int64_t) room;
	memset(entries->slots, 0, 2 * room * sizeof(uint32_t));
	for (uint32_t number = 0; number < count; number++)
		*slot_of(entries, entries->tids[number]) = number + 1;
	return true;
}

/* Where the next record goes, or NULL if the run has stopped. */
static char *
next_record(GjCache *cache)
{
	GjCacheEntries *entries = &cache->entries;
	GjRows *rows = &entries->rows;
	GjChunk *chunk = rows->chunk_count > 0 ? &rows->chunks[rows->chunk_count - 1] : NULL;
	GjBuffer *buffer;

	if (chunk != NULL && (chunk->count + 1) * entries->stride <= GJ_BUFFER_BYTES)
	{
		rows->count++;
		return chunk->records + chunk->count++ * entries->stride;
	}
	if (rows->chunk_count == entries->chunk_room)
	{
		size_t bytes = rows->chunk_count * sizeof(GjChunk);
		GjChunk *chunks = enlarged(cache->run, rows->chunks, bytes, 2 * bytes + sizeof(GjChunk));

		if (chunks == NULL)
			return NULL;
		rows->chunks = chunks;
		entries->chunk_room = 2 * rows->chunk_count + 1;
	}
	if ((buffer = gj_cache_take_buffer(cache)) == NULL)
		return NULL;
	gj_rows_append(rows, buffer, 1);
	return buffer->memory;
}

/* The kind of a position. If it is plain, it becomes the record of the next entry. */
static GjEntryKind
add_position(GjCache *cache, int32_t dims, const char *position)
{
	GjCacheEntries *entries = &cache->entries;
	GjElement element = cache->key.element;
	double length = gj_length_value(gj_entry_length(element, dims, position));
	char *record;

	if (entries->dims == 0)
	{
		entries->dims = dims;
		entries->stride = gj_record_bytes(false, element, dims);
	}
	if (dims != entries->dims)
		return GJ_ENTRY_OTHER;
	if (gj_kind_of_length(length) != GJ_ENTRY_PLAIN || (record = next_record(cache)) == NULL)
		return gj_kind_of_length(length);
	*(int64_t *) record = entries->count;
	memcpy(record + gj_position_offset(false), position, gj_position_bytes(element, dims));
	entries->longest = fmax(entries->longest, length);
	return GJ_ENTRY_PLAIN;
}

static void
apply(GjCache *cache, GjCacheChange change, const char *position)
{
	GjCacheEntries *entries = &cache->entries;
	uint32_t *slot = slot_of(entries, change.tid);
	uint8_t *known = *slot != 0 && entries->kinds[*slot - 1] != GJ_ENTRY_DEAD
						 ? &entries->kinds[*slot - 1]
						 : NULL;
	GjEntryKind kind;

	if (change.kind == GJ_ENTRY_DEAD && known != NULL)
	{
		entries->of_kind[*known]--;
		entries->of_kind[ *known = GJ_ENTRY_DEAD]++;
	}
	if (change.kind == GJ_ENTRY_DEAD || known != NULL)
		return;
	kind = change.dims > 0 ? add_position(cache, change.dims, position) : change.kind;
	entries->of_kind[kind]++;
	entries->tids[entries->count] = change.tid;
	entries->kinds[entries->count] = kind;
	entries->places[entries->count] = (uint32_t) entries->rows.count - 1;
	if ((change.tid & ROW_MASK) > entries->last_in_block)
		entries->last_in_block = change.tid & ROW_MASK;
	*slot = (uint32_t) ++entries->count;
}

bool
gj_cache_apply(GjCache *cache, const char *changes, size_t bytes)
{
	for (size_t at = 0; at < bytes && !gj_run_stopped(cache->run) && make_room_for_entry(cache);)
	{
		GjCacheChange change;

		if (bytes - at < sizeof(change))
			return false;
		memcpy(&change, changes + at, sizeof(change));
		at += sizeof(change);
		if ((unsigned) change.kind >= GJ_ENTRY_KINDS || (unsigned) change.dims > GJ_MAX_DIMS ||
			change.tid < 0 || (change.kind == GJ_ENTRY_PLAIN) != (change.dims > 0) ||
			gj_position_bytes(cache->key.element, change.dims) > bytes - at)
			return false;
		apply(cache, change, changes + at);
		at += gj_position_bytes(cache->key.element, change.dims);
	}
	return true;
}

void
gj_cache_list(const GjCache *cache, GjEntryKind kind, int64_t first, GjCacheMatch *matches,
			  GjCacheReply *reply)
{
	const GjCacheEntries *entries = &cache->entries;

	for (int64_t number = first; number < entries->count && reply->next == 0; number++)
	{
		if (entries->kinds[number] == kind)
			matches[reply->count++] = (GjCacheMatch){entries->tids[number]};
		if (reply->count == GJ_PAYLOAD_BYTES / sizeof(GjCacheMatch))
			reply->next = number + 1;
	}
}

/* The number of a TID's entry if that is plain, or -1. It is often the one after the last. */
static int64_t
find_plain(const GjCacheEntries *entries, int64_t tid, int64_t last)
{
	int64_t number = last + 1 < entries->count && entries->tids[last + 1] == tid &&
							 entries->kinds[last + 1] == GJ_ENTRY_PLAIN
						 ? last + 1
						 : (int64_t) *slot_of(entries, tid) - 1;

	return number >= 0 && entries->kinds[number] == GJ_ENTRY_PLAIN ? number : -1;
}

void
gj_cache_copy(const GjCache *cache, int64_t first, char *copies, GjCacheReply *reply)
{
	const GjCacheEntries *entries = &cache->entries;
	size_t bytes = gj_position_bytes(cache->key.element, entries->dims);
	int64_t room = (int64_t) (GJ_BUFFER_BYTES / (GJ_COPY_OFFSET + bytes));
	int64_t end = (first | ROW_MASK) + ((int64_t) MOST_COPIED_BLOCKS << GJ_TID_ROW_BITS);
	int64_t tid = first;

	for (int64_t last = -1; entries->count > 0 && tid < end && reply->count < room &&
							((tid & ROW_MASK) > 0 || reply->count < ENOUGH_COPIES);)
	{
		int64_t number = find_plain(entries, tid, last);
		char *copy = copies + reply->count * (GJ_COPY_OFFSET + bytes);

		if (number >= 0)
		{
			const char *record =
				gj_rows_record(&entries->rows, entries->stride, entries->places[number]);

			*(int64_t *) copy = tid;
			memcpy(copy + GJ_COPY_OFFSET, gj_record_position(false, record), bytes);
			reply->count++;
			last = number;
		}
		tid = ((tid & ROW_MASK) < entries->last_in_block ? tid : tid | ROW_MASK) + 1;
	}
	reply->next = tid;
}
