/*
 * cache.h
 *		The entries of indexes, as the rest of the engine sees them. All calls are thread safe.
 */
#ifndef GPUJOIN_ENGINE_CACHE_CACHE_H
#define GPUJOIN_ENGINE_CACHE_CACHE_H

#include "common/protocol.h"

/*
 * Answers a request, or returns why it is refused. spec is valid if it is a search. data has the
 * request's bytes, and room for a payload, in which reply->count matches are left; or for copies
 * a buffer's room.
 */
extern const char *gj_cache_answer(const GjCacheRequest *request, const GjSpec *spec, char *data,
								   size_t bytes, GjCacheReply *reply);

extern bool gj_has_caches(void);

/* Frees the caches of indexes that have been dropped or rebuilt. */
extern void gj_drop_orphaned_caches(void);

#endif
