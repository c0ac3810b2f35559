/*
 * search.c
 *		Asks the engine's cache for ever more neighbours, or measures every entry in this process.
 *
 * Both ways class the entries alike and give the same distances. So a search can leave the cache at
 * any point, and take from the pages what it has not had yet. For the same reason it can go on in
 * another cache. It holds no connection between calls, as a query may have thousands of searches.
 */
#include "postgres.h"

#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "index/log_reader.h"
#include "index/search.h"
#include "index/sync.h"
#include "support/ensure.h"

#define FIRST_ASKED 32
#define ASKED_GROWTH 16

struct GjIndexSearch
{
	Relation index;
	GjFormat format;
	const void *position;
	MemoryContext context;
	int64 entries[GJ_ENTRY_KINDS]; /* in the cache, when the search began */
	int64 asked;
	bool has_read_pages;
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
		size_t bytes = (list->room = 2 * list->room + 64) * sizeof(GjFound);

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
	if (entry->kind == GJ_RECORD_OTHER || search->position == NULL ||
		entry->count != (uint32) format.dims)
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

static void
read_pages(GjIndexSearch *search)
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
	gj_log_close(reader);
	MemoryContextSwitchTo(outer);
}

/* Returns false, with the link closed, if no cache can serve the search. */
static bool
open_link(GjIndexSearch *search, GjCacheLink *link)
{
	MemoryContext outer = MemoryContextSwitchTo(search->context);
	GjFormat format = search->format;
	bool serves = gj_cache_link_open(link, search->index, format.metric, format.element) &&
				  link->last.dims == format.dims;

	MemoryContextSwitchTo(outer);
	if (!serves)
		gj_cache_link_close(link);
	return serves;
}

/* Moves the frontier on, though ties may leave it where it is, and closes the link. */
static bool
ask_nearest(GjIndexSearch *search, GjCacheLink *link)
{
	const GjCacheMatch *matches = (const GjCacheMatch *) link->buffer;

	memcpy(link->buffer, search->position,
		   gj_position_bytes(search->format.element, search->format.dims));
	if (!gj_cache_link_ask(link, (GjCacheRequest){GJ_CACHE_SEARCH, .k = search->asked}))
		return false;
	for (const GjCacheMatch *match = matches; match < matches + link->last.count; match++)
		if (match->distance >= search->frontier && match->distance < link->last.frontier)
			add_found(search, GJ_ROW_USABLE, (GjFound){match->distance, gj_tid_of(match->tid)});
	gj_cache_link_close(link);
	make_heap(&search->found[GJ_ROW_USABLE]);
	search->frontier = Max(search->frontier, link->last.frontier);
	return true;
}

/* False if the cache cannot give more. */
static bool
ask_for_more(GjIndexSearch *search)
{
	GjCacheLink link;

	search->asked *= ASKED_GROWTH;
	return search->asked <= GJ_CACHE_MOST_NEAREST && open_link(search, &link) &&
		   ask_nearest(search, &link);
}

/* Adds the cache's entries of a kind to their class. False if it is gone. */
static bool
list_kind(GjIndexSearch *search, GjEntryKind kind)
{
	GjCacheLink link;
	int64 first = 0;

	if (search->entries[kind] == 0)
		return true;
	if (!open_link(search, &link))
		return false;
	do
	{
		const GjCacheMatch *matches = (const GjCacheMatch *) link.buffer;

		if (!gj_cache_link_ask(&link, (GjCacheRequest){GJ_CACHE_LIST, kind, .first = first}))
			return false;
		for (int64 i = 0; i < link.last.count; i++)
			add_found(search, class_of(search, kind),
					  (GjFound){INFINITY, gj_tid_of(matches[i].tid)});
	} while ((first = link.last.next) != 0);
	gj_cache_link_close(&link);
	return true;
}

/* A temporary index is left out, as nothing would free its cache after a crash of the session. */
static bool
suits_cache(const GjIndexSearch *search)
{
	GjFormat format = search->format;

	return search->position != NULL && !RelationUsesLocalBuffers(search->index) &&
		   gj_kind_of_length(gj_length_value(
			   gj_entry_length(format.element, format.dims, search->position))) == GJ_ENTRY_PLAIN;
}

GjIndexSearch *
gj_index_search(Relation index, Snapshot snapshot, GjFormat format, const void *position)
{
	GjIndexSearch *search = palloc(sizeof(GjIndexSearch));
	GjCacheLink link;

	*search = (GjIndexSearch){index, format, position, CurrentMemoryContext};
	search->asked = FIRST_ASKED;
	search->frontier = -INFINITY;
	PredicateLockRelation(index, snapshot);
	pgstat_count_index_scan(index);
	if (suits_cache(search) && open_link(search, &link) && ask_nearest(search, &link))
	{
		search->longest = link.last.longest;
		memcpy(search->entries, link.last.entries, sizeof(search->entries));
	}
	else
		read_pages(search);
	return search;
}

double
gj_index_search_longest(const GjIndexSearch *search)
{
	return search->longest;
}

const GjFound *
gj_index_search_peek(GjIndexSearch *search)
{
	const GjFoundList *usable = &search->found[GJ_ROW_USABLE];

	while (usable->count == 0 && search->frontier < INFINITY)
		if (!ask_for_more(search))
			read_pages(search);
	return usable->count > 0 ? usable->items : NULL;
}

bool
gj_index_search_reaches(GjIndexSearch *search, double radius)
{
	while (search->frontier <= radius && search->frontier < INFINITY)
		if (!ask_for_more(search))
			return false;
	return true;
}

void
gj_index_search_drop(GjIndexSearch *search)
{
	GjFoundList *usable = &search->found[GJ_ROW_USABLE];

	usable->count--;
	sink(usable, 0, usable->items[usable->count]);
}

GjFoundList *
gj_index_search_class(GjIndexSearch *search, GjRowClass class)
{
	for (GjEntryKind kind = GJ_ENTRY_ZERO; kind < GJ_ENTRY_DEAD && !search->is_listed[class];
		 kind++)
		if (class_of(search, kind) == class && !list_kind(search, kind))
			read_pages(search);
	search->is_listed[class] = true;
	return &search->found[class];
}

bool
gj_index_search_is_cached(const GjIndexSearch *search)
{
	return !search->has_read_pages;
}
