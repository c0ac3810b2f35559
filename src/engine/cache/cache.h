/*
 * cache.h
 *		The entries of indexes, as the rest of the engine sees them. All calls are thread safe.
 */
#ifndef GPUJOIN_ENGINE_CACHE_CACHE_H
#define GPUJOIN_ENGINE_CACHE_CACHE_H

#include "common/protocol.h"

/*
 * Answers a request, or returns why it is refused. spec is that of the connection's job, and buffer
 * the memory that it borrowed last; either may be NULL.
 */
extern const char *gj_cache_answer(const GjCacheRequest *request, const GjSpec *spec, char *buffer,
								   GjCacheReply *reply);

extern bool gj_has_caches(void);

#endif
