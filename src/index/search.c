/*
 * search.c
 *		Asks the engine's cache for ever more neighbours, or measures every entry in this process.
 *
 * Both ways class the entries alike and give the same distances. So a search can leave the cache at
 * any point, and take from the pages what it has not had yet. For the same reason it can go on in
 * another cache.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "port/pg_bitutils.h"
#include "storage/buf_internals.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "index/log_reader.h"
#include "index/search.h"
#include "index/sync.h"
#include "support/ensure.h"

/* The cache is asked for powers of two, so that the searches of different sessions go together. */
#define LEAST_ASKED 16
#define ASKED_GROWTH 8

/* Beside those that are wanted, the last entry is lost to the frontier, and the next shows a gap.
 */
#define EXTRA_ASKED 2

struct GjIndexSearch
{
	Relation index;
	GjFormat format;
	const void *position;
	MemoryContext context;
	double wanted;                 /* the entries that are still expected to be taken */
	int64 entries[GJ_ENTRY_KINDS]; /* in the cache, when the search began */
	int64 asked;                   /* at the next request; or 0 if the cache has no more to give */
	bool has_read_pages;
	bool was_on_gpu;
	double longest;

	/* By GjRowClass. The usable ones are a heap, and are all that are left below the frontier. */
	GjFoundList found[GJ_ROW_EXCLUDED];
	bool is_listed[GJ_ROW_EXCLUDED];
	double frontier;
};

static void
add_found(GjIndexSearch *search, GjRowClass class, GjFound found)
{
	GjFoundList *list = &search->found[class];

	if (list->count == list->room)
	{
		size_t bytes = (list->room = 2 * list->room + LEAST_ASKED) * sizeof(GjFound);

		list->items = list->items != NULL ? repalloc_huge(list->items, bytes)
										  : MemoryContextAllocHuge(search->context, bytes);
	}
	list->items[list->count++] = found;
}

/* Puts an entry in a heap, at a place whose branches are heaps, or below it. */
static void
sink(GjFoundList *heap, size_t at, GjFound found)
{
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child)
	{
		child += child + 1 < heap->count &&
				 heap->items[child + 1].distance < heap->items[child].distance;
		if (found.distance <= heap->items[child].distance)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = found;
}

static void
make_heap(GjFoundList *list)
{
	for (size_t at = list->count / 2; at-- > 0;)
		sink(list, at, list->items[at]);
}

static GjRowClass
class_of(const GjIndexSearch *search, GjEntryKind kind)
{
	if (kind == GJ_ENTRY_ZERO && gj_metric_is(search->format.metric, GJ_BY_DIRECTION))
		return GJ_ROW_DEGENERATE;
	return kind == GJ_ENTRY_PLAIN  ? GJ_ROW_USABLE
		   : kind == GJ_ENTRY_NULL ? GJ_ROW_NULL
								   : GJ_ROW_UNSUPPORTED;
}

/* An entry's kind, and its distance if it is plain. widened is room for one, if needed. */
static GjEntryKind
measure(GjIndexSearch *search, const GjLogRecord *entry, double *widened, double *distance)
{
	GjFormat format = search->format;
	const void *position = widened != NULL ? (const void *) widened : entry + 1;
	double length;

	if (entry->kind == GJ_RECORD_NULL)
		return GJ_ENTRY_NULL;
	if (entry->kind == GJ_RECORD_OTHER || entry->count != (uint32) format.dims)
		return GJ_ENTRY_OTHER;
	if (widened != NULL)
		gj_widen_position(entry, widened);
	length = gj_length_value(gj_entry_length(format.element, format.dims, position));
	if (gj_kind_of_length(length) != GJ_ENTRY_PLAIN)
		return gj_kind_of_length(length);
	search->longest = Max(search->longest, length);
	*distance = gj_distance(format, search->position, position);
	return GJ_ENTRY_PLAIN;
}

/* Finds all that the search has not had yet. Returns false if the reader is overtaken. */
static bool
measure_all(GjIndexSearch *search, GjLogReader *reader, double *widened)
{
	for (int class = 0; class < GJ_ROW_EXCLUDED; class ++)
		if (!search->is_listed[class])
			search->found[class].count = 0;
	for (const GjLogRecord *record; (record = gj_log_next(reader)) != NULL;)
		if (gj_is_live_entry(record))
		{
			GjFound found = {INFINITY, record->tid};
			GjRowClass class = class_of(search, measure(search, record, widened, &found.distance));

			if (!search->is_listed[class] && found.distance >= search->frontier)
				add_found(search, class, found);
		}
	return !reader->is_overtaken;
}

void
gj_index_search_read_pages(GjIndexSearch *search)
{
	MemoryContext outer = MemoryContextSwitchTo(search->context);
	GjLogReader *reader = gj_log_open(search->index, gj_log_strategy(search->index));
	GjFoundList kept = search->found[GJ_ROW_USABLE];
	bool widens = search->format.element != reader->meta.element;
	double *widened = widens ? palloc(search->format.dims * sizeof(double)) : NULL;

	GJ_ENSURE(!widens ||
			  (search->format.element == GJ_ELEMENT_F64 && reader->meta.element == GJ_ELEMENT_F32));
	search->found[GJ_ROW_USABLE] = (GjFoundList){0};
	while (!measure_all(search, reader, widened))
		gj_log_rewind(reader);
	for (size_t i = 0; i < kept.count; i++)
		add_found(search, GJ_ROW_USABLE, kept.items[i]);
	make_heap(&search->found[GJ_ROW_USABLE]);
	memset(search->is_listed, true, sizeof(search->is_listed));
	search->frontier = INFINITY;
	search->has_read_pages = true;
	search->asked = 0;
	gj_log_close(reader);
	MemoryContextSwitchTo(outer);
}

static size_t
position_bytes(GjFormat format)
{
	return gj_position_bytes(format.element, format.dims);
}

/* Returns false if no cache can serve the search. */
static bool
open_link(const GjIndexSearch *search, GjCacheLink *link)
{
	GjFormat format = search->format;

	return gj_cache_link_open(link, search->index, format.metric, format.element) &&
		   (link->last.dims == format.dims || link->last.dims == 0);
}

static void
take_matches(GjIndexSearch *search, const GjCacheLink *link, const GjCacheMatch *matches, int64 k)
{
	const GjCacheReply *reply = &link->last;
	double frontier = k > 0 ? matches[0].distance : INFINITY;

	if (search->frontier == -INFINITY)
	{
		search->longest = reply->longest;
		memcpy(search->entries, reply->entries, sizeof(search->entries));
	}
	for (const GjCacheMatch *match = matches; match < matches + k; match++)
		if (match->tid != GJ_NO_TID && match->distance >= search->frontier &&
			match->distance < frontier)
			add_found(search, GJ_ROW_USABLE, (GjFound){match->distance, gj_tid_of(match->tid)});
	make_heap(&search->found[GJ_ROW_USABLE]);
	search->frontier = Max(search->frontier, frontier);
	search->was_on_gpu = reply->device_bytes > 0 && link->spec.device != GJ_DEVICE_CPU;
	search->asked = k < GJ_CACHE_MOST_NEAREST && frontier < INFINITY
						? Min(k * ASKED_GROWTH, GJ_CACHE_MOST_NEAREST)
						: 0;
}

bool
gj_index_search_ask(GjIndexSearch *const *searches, int count)
{
	size_t bytes = position_bytes(searches[0]->format);
	char *payload = gj_line_payload();
	int64 k = 1;
	GjCacheLink link;
	int at_once;

	for (int i = 0; i < count; i++)
		k = Max(k, searches[i]->asked);
	at_once = (int) Min(GJ_PAYLOAD_BYTES / Max(bytes, k * sizeof(GjCacheMatch)), GJ_CACHE_BATCH);
	if (!open_link(searches[0], &link))
		return false;

	/* A cache that has no position yet has no dimensions either. */
	for (; count > 0 && link.last.dims == 0; count--)
		take_matches(*searches++, &link, (const GjCacheMatch *) payload, 0);
	for (; count > 0; searches += at_once, count -= at_once)
	{
		at_once = Min(at_once, count);
		for (int i = 0; i < at_once; i++)
			memcpy(payload + i * bytes, searches[i]->position, bytes);
		if (!gj_cache_link_ask(
				&link, (GjCacheRequest){GJ_CACHE_SEARCH, .bytes = at_once * (int64) bytes, .k = k}))
			return false;
		GJ_ENSURE(link.last.count == at_once * k);
		for (int i = 0; i < at_once; i++)
			take_matches(searches[i], &link, (const GjCacheMatch *) payload + i * k, k);
	}
	return true;
}

/* Adds the cache's entries of a kind to their class. False if it is gone. */
static bool
list_kind(GjIndexSearch *search, GjEntryKind kind)
{
	const GjCacheMatch *matches = (const GjCacheMatch *) gj_line_payload();
	GjCacheLink link;
	int64 first = 0;

	if (search->entries[kind] == 0)
		return true;
	if (!open_link(search, &link))
		return false;
	do
	{
		if (!gj_cache_link_ask(&link, (GjCacheRequest){GJ_CACHE_LIST, kind, .first = first}))
			return false;
		for (int64 i = 0; i < link.last.count; i++)
			add_found(search, class_of(search, kind),
					  (GjFound){INFINITY, gj_tid_of(matches[i].tid)});
	} while ((first = link.last.next) != 0);
	return true;
}

static bool
is_plain(GjFormat format, const void *position)
{
	return gj_kind_of_length(gj_length_value(
			   gj_entry_length(format.element, format.dims, position))) == GJ_ENTRY_PLAIN;
}

static void *
copy_of(const void *memory, size_t bytes)
{
	return memory != NULL ? memcpy(palloc(bytes), memory, bytes) : NULL;
}

GjIndexSearch *
gj_index_search(Relation index, Snapshot snapshot, GjFormat format, const void *position,
				double wanted)
{
	GjIndexSearch *search = palloc(sizeof(GjIndexSearch));
	double asked = Min(Max(wanted + EXTRA_ASKED, LEAST_ASKED), GJ_CACHE_MOST_NEAREST);

	*search = (GjIndexSearch){index, format, position, CurrentMemoryContext, wanted};
	search->asked = is_plain(format, position) ? pg_nextpower2_32((uint32) asked) : 0;
	search->frontier = -INFINITY;
	PredicateLockRelation(index, snapshot);
	return search;
}

GjIndexSearch *
gj_index_search_copy(const GjIndexSearch *search)
{
	GjIndexSearch *copy = copy_of(search, sizeof(GjIndexSearch));

	copy->position = copy_of(search->position, position_bytes(search->format));
	copy->context = CurrentMemoryContext;
	for (GjFoundList *list = copy->found; list < copy->found + lengthof(copy->found); list++)
		list->items = copy_of(list->items, list->room * sizeof(GjFound));
	return copy;
}

bool
gj_index_search_is_for(const GjIndexSearch *search, int32 dims, const void *position)
{
	return dims == search->format.dims &&
		   memcmp(position, search->position, position_bytes(search->format)) == 0;
}

bool
gj_index_search_may_ask(const GjIndexSearch *search)
{
	return search->asked > 0;
}

double
gj_index_search_frontier(const GjIndexSearch *search)
{
	return search->frontier;
}

double
gj_index_search_longest(const GjIndexSearch *search)
{
	return search->longest;
}

const GjFound *
gj_index_search_peek(const GjIndexSearch *search)
{
	const GjFoundList *usable = &search->found[GJ_ROW_USABLE];

	return usable->count > 0 ? usable->items : NULL;
}

/* Fetching a row mostly waits for the disk, or else for the memory of its page's first lines. */
static void
prefetch_row(Relation table, ItemPointer tid)
{
	Buffer buffer;

	if (table->rd_tableam != GetHeapamTableAmRoutine())
		return;
	buffer = PrefetchBuffer(table, MAIN_FORKNUM, ItemPointerGetBlockNumber(tid)).recent_buffer;
	if (buffer <= 0)
		return;
	__builtin_prefetch(GetBufferDescriptor(buffer - 1), 1);
	__builtin_prefetch(BufferGetPage(buffer));
	__builtin_prefetch(PageGetItemId(BufferGetPage(buffer), ItemPointerGetOffsetNumber(tid)));
}

GjFound
gj_index_search_take(GjIndexSearch *search, Relation table)
{
	GjFoundList *usable = &search->found[GJ_ROW_USABLE];
	GjFound found = usable->items[0];

	usable->count--;
	sink(usable, 0, usable->items[usable->count]);
	if (--search->wanted >= 1 && usable->count > 0)
		prefetch_row(table, &usable->items[0].tid);
	return found;
}

GjFoundList *
gj_index_search_class(GjIndexSearch *search, GjRowClass class)
{
	for (GjEntryKind kind = GJ_ENTRY_ZERO; kind < GJ_ENTRY_DEAD && !search->is_listed[class];
		 kind++)
		if (class_of(search, kind) == class && !list_kind(search, kind))
			gj_index_search_read_pages(search);
	search->is_listed[class] = true;
	return &search->found[class];
}

GjDevice
gj_index_search_device(const GjIndexSearch *search)
{
	return search->was_on_gpu ? GJ_DEVICE_GPU : GJ_DEVICE_CPU;
}

bool
gj_index_search_is_cached(const GjIndexSearch *search)
{
	return !search->has_read_pages;
}
