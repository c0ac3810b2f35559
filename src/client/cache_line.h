/*
 * cache_line.h
 *		The requests of common/cache.h, on a connection that the process keeps between queries.
 */
#ifndef GPUJOIN_CLIENT_CACHE_LINE_H
#define GPUJOIN_CLIENT_CACHE_LINE_H

#include "common/protocol.h"

/* GJ_PAYLOAD_BYTES for the data of a request. They then hold that of its reply. */
extern char *gj_line_payload(void);

/*
 * Makes a request, with the first bytes of the payload, and starts the engine if need be. If that
 * fails or refuses, the reply is that the cache is not there.
 */
extern GjCacheReply gj_line_ask(const GjSpec *spec, const GjCacheRequest *request, size_t bytes);

#endif
