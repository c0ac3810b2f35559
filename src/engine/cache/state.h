/*
 * state.h
 *		Private to this folder: one cache.
 */
#ifndef GPUJOIN_ENGINE_CACHE_STATE_H
#define GPUJOIN_ENGINE_CACHE_STATE_H

#include <pthread.h>

#include "engine/gpu/gpu.h"
#include "engine/runtime/run_control.h"

/* An entry's number is its record's id, if it is plain. */
typedef struct GjCacheEntries
{
	int64_t *tids;
	uint8_t *kinds;
	uint32_t *places; /* of the plain ones, among the rows */
	uint32_t *slots;  /* a hash table by TID, of 2 room; each is a number plus one, or 0 */
	int64_t count;
	int64_t room;
	int64_t of_kind[GJ_ENTRY_KINDS];
	int64_t last_in_block; /* the highest row number in any TID */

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
	int64_t count; /* of its positions; known once it has a turn */
	size_t bytes;
	char *payload; /* has the positions, and gets the matches */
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

	/* Copying needs no turn, so that no join waits for a search. Changing the entries excludes it.
	 */
	pthread_rwlock_t entries_lock;

	/* For whoever has the turn. */
	GjCacheCursor cursor;
	GjCacheEntries entries;
	struct GjSegments *segments; /* a list, by metric and device */
	GjRun *gpu_run;              /* of resident, whose failure it keeps to itself */
	GjGpuResident *resident;     /* or NULL; changed under the lock too */
	int64_t device_bytes;        /* of that GPU */
	double no_gpu_until;
} GjCache;

/* registry.c. Each cache that is returned, unless it is NULL, must be released. */
extern GjCache *gj_cache_open(const GjCacheRequest *request);
extern GjCache *gj_cache_find(uint64_t number);
extern GjCache *gj_cache_after(uint64_t number);
extern void gj_cache_release(GjCache *cache);
extern void gj_cache_drop(uint64_t number);
extern void gj_cache_trim(void);
extern int64_t gj_cache_own_limit(void); /* gpujoin.cache_memory_limit, or 0 */

/* entries.c. The first returns false if the changes are malformed. */
extern bool gj_cache_apply(GjCache *cache, const char *changes, size_t bytes);
extern void gj_cache_list(const GjCache *cache, GjEntryKind kind, int64_t first,
						  GjCacheMatch *matches, GjCacheReply *reply);
extern void gj_cache_copy(const GjCache *cache, int64_t first, char *copies, GjCacheReply *reply);
extern GjBuffer *gj_cache_take_buffer(GjCache *cache);
extern void gj_cache_free_buffers(GjCache *cache);

/* searches.c. The searches are of one metric, device and k, and their positions fit together. */
extern bool gj_cache_batch_fits(const GjCache *cache, int64_t positions, int64_t k);
extern void gj_cache_search(GjCache *cache, GjCacheSearch *const *searches, int count);

/* The positions of some searches, as the probe rows of a join with all of a cache's records. */
typedef struct GjCacheBatch
{
	GjCache *cache;
	const GjSpec *spec;
	GjJoin join;
	GjCacheMatch *nearest[GJ_CACHE_BATCH]; /* by probe id, a heap of k with the furthest on top */
} GjCacheBatch;

/* Tells a probe row of the entry with this number. */
extern void gj_cache_offer(const GjCacheBatch *batch, int64_t probe, int64_t number,
						   double distance);

/* on_gpu.c. The first searches the first records, as many as the GPU holds, and returns how many.
 */
extern int64_t gj_cache_search_gpu(const GjCacheBatch *batch, GjCacheMatch *room);
extern void gj_cache_leave_gpu(GjCache *cache);

/* segments.c. The first searches the records from first on. */
extern void gj_cache_search_cpu(const GjCacheBatch *batch, int64_t first);
extern void gj_cache_free_segments(GjCache *cache);

#endif
