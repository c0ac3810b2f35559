/*
 * search.h
 *		The entries of an index, in the order of their distance from one position.
 *
 * Each may be of a row that the snapshot sees. No such row comes twice.
 */
#ifndef GPUJOIN_INDEX_SEARCH_H
#define GPUJOIN_INDEX_SEARCH_H

#include "storage/itemptr.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "columns/distance_expr.h"
#include "common/protocol.h"

typedef struct GjFound
{
	double distance; /* the engine's, if the entry is usable */
	ItemPointerData tid;
} GjFound;

typedef struct GjFoundList
{
	GjFound *items;
	size_t count;
	size_t room;
} GjFoundList;

typedef struct GjIndexSearch GjIndexSearch;

/*
 * Begins in the current memory context, after the snapshot has been taken, and reads nothing yet.
 * The position is usable, and must last. Its element is the index's, or doubles where that is
 * floats. wanted is a guess at the entries to be taken.
 */
extern GjIndexSearch *gj_index_search(Relation index, Snapshot snapshot, GjFormat format,
									  const void *position, double wanted);

/* A search that goes on from the same place, in the current memory context. */
extern GjIndexSearch *gj_index_search_copy(const GjIndexSearch *search);

/* Whether a search is for this position. */
extern bool gj_index_search_is_for(const GjIndexSearch *search, int32 dims, const void *position);

/* Whether the cache could give a search more, if it is there. */
extern bool gj_index_search_may_ask(const GjIndexSearch *search);

/*
 * Has the cache move on the frontiers of searches that may ask, of one index and format, in shared
 * passes. Ties may leave a frontier where it is. False if the cache is not there.
 */
extern bool gj_index_search_ask(GjIndexSearch *const *searches, int count);

/* Finds all that is left in the index's pages, which makes the frontier infinite. */
extern void gj_index_search_read_pages(GjIndexSearch *search);

/* Every usable entry that is nearer than this has been found. It is minus infinity at first. */
extern double gj_index_search_frontier(const GjIndexSearch *search);

/* The nearest usable entry that has been found and not taken, or NULL. */
extern const GjFound *gj_index_search_peek(const GjIndexSearch *search);

/* Removes that entry, whose row the caller then fetches from the table. The next is prefetched. */
extern GjFound gj_index_search_take(GjIndexSearch *search, Relation table);

/* The following need a search that has asked, or has read the pages. */

/* No usable entry of a visible row is longer than this. */
extern double gj_index_search_longest(const GjIndexSearch *search);

/* The entries of another class, always in the same list, from which the caller may remove them. */
extern GjFoundList *gj_index_search_class(GjIndexSearch *search, GjRowClass class);

/* Where the cache was searched. */
extern GjDevice gj_index_search_device(const GjIndexSearch *search);

/* Whether the engine's cache has answered everything so far. */
extern bool gj_index_search_is_cached(const GjIndexSearch *search);

#endif
