/*
 * search.h
 *		The entries of an index, in the order of their distance from one position.
 */
#ifndef GPUJOIN_INDEX_SEARCH_H
#define GPUJOIN_INDEX_SEARCH_H

#include "storage/itemptr.h"
#include "utils/relcache.h"

#include "columns/distance_expr.h"

/* An entry that may be of a row that the snapshot sees. No two have the same TID. */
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

typedef struct GjIndexSearch
{
	/* By GjRowClass. The usable ones are those that have not been dropped. */
	GjFoundList found[GJ_ROW_EXCLUDED];
	double longest; /* of the usable entries, under an inner product */
} GjIndexSearch;

/*
 * Searches in the current memory context, after the snapshot has been taken. The position is
 * usable. If it is NULL, every entry but those of NULLs is unsupported. Its element is the index's,
 * or doubles where that is floats.
 */
extern GjIndexSearch *gj_index_search(Relation index, Snapshot snapshot,
									  const GjDistanceExpr *distance_expr, GjFormat format,
									  const void *position);

/* The nearest usable entry that is left, or NULL. gj_index_search_drop() goes on to the next. */
extern const GjFound *gj_index_search_peek(const GjIndexSearch *search);
extern void gj_index_search_drop(GjIndexSearch *search);

#endif
