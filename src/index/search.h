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
 * Begins in the current memory context, after the snapshot has been taken. The position is usable,
 * and must last. If it is NULL, every entry but those of NULLs is unsupported. Its element is the
 * index's, or doubles where that is floats.
 */
extern GjIndexSearch *gj_index_search(Relation index, Snapshot snapshot, GjFormat format,
									  const void *position);

/* No usable entry of a visible row is longer than this. */
extern double gj_index_search_longest(const GjIndexSearch *search);

/* The nearest usable entry that is left, or NULL. gj_index_search_drop() goes on to the next. */
extern const GjFound *gj_index_search_peek(GjIndexSearch *search);
extern void gj_index_search_drop(GjIndexSearch *search);

/* Whether all usable entries within a radius are at hand, without any further reading of pages. */
extern bool gj_index_search_reaches(GjIndexSearch *search, double radius);

/* The entries of another class, always in the same list, from which the caller may remove them. */
extern GjFoundList *gj_index_search_class(GjIndexSearch *search, GjRowClass class);

/* Whether the engine's cache has answered everything so far. */
extern bool gj_index_search_is_cached(const GjIndexSearch *search);

#endif
