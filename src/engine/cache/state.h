/*
 * state.h
 *		Private to this folder: one cache.
 */
#ifndef GPUJOIN_ENGINE_CACHE_STATE_H
#define GPUJOIN_ENGINE_CACHE_STATE_H

#include <pthread.h>

#include "engine/join/join.h"
#include "engine/runtime/run_control.h"

/* The most searches that go through the segments together. */
#define GJ_CACHE_BATCH 256

/* An entry's number is its record's id, if it is plain. */
typedef struct GjCacheEntries
{
	int64_t *tids;
	uint8_t *kinds;
	uint32_t *slots; /* a hash table by TID, of 2 room; each is a number plus one, or 0 */
	int64_t count;
	int64_t room;
	int64_t of_kind[GJ_ENTRY_KINDS];

	GjRows rows;
	int32_t chunk_room;
	int32_t dims;
	size_t stride;
	double longest;
} GjCacheEntries;

/* A search that waits, or is being done. */
typedef struct GjCacheSearch
{
	struct GjCacheSearch *next;
	const GjSpec *spec;
	int64_t k;
	char *buffer; /* has the position, and gets the matches */
	GjCacheReply *reply;
	bool is_done;
} GjCacheSearch;

typedef struct GjCache
{
	uint64_t number;
	GjCacheKey key;
	GjRun *run; /* holds everything, this struct included; it stops if anything fails */

	/* The registry's lock guards these. */
	struct GjCache *older; /* in the order of their last use */
	int references;

	pthread_mutex_t lock; /* guards the next four */
	pthread_cond_t turn_ended;
	bool is_busy;
	GjCacheSearch *waiting;
	GjCacheReply summary; /* as of the last turn */

	/* For whoever has the turn. */
	GjCacheCursor cursor;
	GjCacheEntries entries;
	struct GjSegments *segments; /* a list, by metric and device */
	GjBuffer *questions;
} GjCache;

/* registry.c. Each cache that is returned, unless it is NULL, must be released. */
extern GjCache *gj_cache_open(const GjCacheRequest *request);
extern GjCache *gj_cache_find(uint64_t number);
extern GjCache *gj_cache_after(uint64_t number);
extern void gj_cache_release(GjCache *cache);
extern void gj_cache_drop(uint64_t number);
extern void gj_cache_drop_others(GjCacheKey key);
extern void gj_cache_trim(void);

/* entries.c. The first returns false if the changes are malformed. */
extern bool gj_cache_apply(GjCache *cache, const char *changes, size_t bytes);
extern void gj_cache_list(const GjCache *cache, GjEntryKind kind, int64_t first,
						  GjCacheMatch *matches, GjCacheReply *reply);
extern GjBuffer *gj_cache_take_buffer(GjCache *cache);
extern void gj_cache_free_buffers(GjCache *cache);

/* segments.c. The searches are of one metric, device and k, and their positions fit in a buffer. */
extern void gj_cache_search(GjCache *cache, GjCacheSearch *const *searches, int count);
extern void gj_cache_free_segments(GjCache *cache);

#endif
