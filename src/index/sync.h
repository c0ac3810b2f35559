/*
 * sync.h
 *		Bringing the engine's cache of an index up to date, and asking it.
 */
#ifndef GPUJOIN_INDEX_SYNC_H
#define GPUJOIN_INDEX_SYNC_H

#include "storage/itemptr.h"
#include "utils/relcache.h"

#include "client/cache_line.h"

/* The way to a cache. It holds no resources. */
typedef struct GjCacheLink
{
	GjSpec spec;
	GjCacheReply last; /* its number is 0 once the cache is not there */
} GjCacheLink;

/*
 * Makes the cache hold all that the log has now, in the index's element or in doubles. Returns
 * false if the engine cannot do that.
 */
extern bool gj_cache_link_open(GjCacheLink *link, Relation index, GjMetric metric,
							   GjElement element);

/* The same, but false if the cache would have to be begun. */
extern bool gj_cache_link_find(GjCacheLink *link, Relation index, GjMetric metric,
							   GjElement element);

/* Sets link->last. The data are in gj_line_payload(). False if the cache is not there any more. */
extern bool gj_cache_link_ask(GjCacheLink *link, GjCacheRequest request);

static inline int64
gj_tid_code(ItemPointerData tid)
{
	return (int64) ItemPointerGetBlockNumberNoCheck(&tid) << GJ_TID_ROW_BITS | tid.ip_posid;
}

static inline ItemPointerData
gj_tid_of(int64 code)
{
	ItemPointerData tid;

	ItemPointerSet(&tid, (BlockNumber) (code >> GJ_TID_ROW_BITS), (OffsetNumber) code);
	return tid;
}

#endif
