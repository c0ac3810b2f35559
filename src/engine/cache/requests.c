/*
 * requests.c
 *		Checks each request, and gives it a turn at its cache.
 */
#include "engine/cache/cache.h"
#include "engine/cache/state.h"
#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/log.h"

/* A cache with fewer dead entries than this keeps them, however few its live ones are. */
#define TOLERATED_DEAD 1024

/* Waits until the cache is free, and returns true; or until another has done the search. */
static bool
begin_turn(GjCache *cache, GjCacheSearch *search)
{
	bool is_needed;

	pthread_mutex_lock(&cache->lock);
	if (search != NULL)
	{
		search->next = cache->waiting;
		cache->waiting = search;
	}
	while ((is_needed = search == NULL || !search->is_done) && cache->is_busy)
		pthread_cond_wait(&cache->turn_ended, &cache->lock);
	cache->is_busy |= is_needed;
	pthread_mutex_unlock(&cache->lock);
	return is_needed;
}

static void
end_turn(GjCache *cache, GjCacheSearch *const *searches, int count)
{
	const GjCacheEntries *entries = &cache->entries;
	GjCacheReply *summary = &cache->summary;

	pthread_mutex_lock(&cache->lock);
	summary->cursor = cache->cursor;
	summary->dims = entries->dims;
	summary->host_bytes = gj_account_held(gj_run_account(cache->run), &(bool){0});
	summary->longest = entries->longest;
	memcpy(summary->entries, entries->of_kind, sizeof(summary->entries));
	for (int i = 0; i < count; i++)
		searches[i]->is_done = true;
	cache->is_busy = false;
	pthread_cond_broadcast(&cache->turn_ended);
	pthread_mutex_unlock(&cache->lock);
}

/* Counts a search's positions. One that is malformed gets none. */
static int64_t
count_positions(const GjCache *cache, GjCacheSearch *search)
{
	size_t each = gj_position_bytes(cache->key.element, cache->entries.dims);
	int64_t count = each > 0 && search->bytes % each == 0 ? (int64_t) (search->bytes / each) : 0;
	bool fits =
		count <= GJ_CACHE_BATCH && count * search->k * sizeof(GjCacheMatch) <= GJ_PAYLOAD_BYTES;

	return search->count = fits ? count : 0;
}

/* Takes a search, and those that can go with it, out of the queue. Returns how many. */
static int
take_batch(GjCache *cache, GjCacheSearch *own, GjCacheSearch **batch)
{
	int64_t positions = count_positions(cache, own);
	int count = 1;

	batch[0] = own;
	pthread_mutex_lock(&cache->lock);
	for (GjCacheSearch **link = &cache->waiting, *other; (other = *link) != NULL;)
	{
		bool joins = other != own && count < GJ_CACHE_BATCH && other->k == own->k &&
					 other->spec->metric == own->spec->metric &&
					 other->spec->device == own->spec->device &&
					 gj_cache_batch_fits(cache, positions + count_positions(cache, other), own->k);

		if (joins)
			positions += (batch[count++] = other)->count;
		if (joins || other == own)
			*link = other->next;
		else
			link = &other->next;
	}
	pthread_mutex_unlock(&cache->lock);
	return count;
}

static const char *
search(GjCache *cache, const GjCacheRequest *request, const GjSpec *spec, char *payload,
	   GjCacheReply *reply)
{
	GjCacheSearch own = {NULL, spec, request->k, .bytes = request->bytes, .payload = payload};
	GjCacheSearch *batch[GJ_CACHE_BATCH];

	if (request->k < 1 || request->k > GJ_CACHE_MOST_NEAREST ||
		spec->element != cache->key.element || gj_metric_is(spec->metric, GJ_TWO_DIMS))
		return "The cache cannot be searched in this way.";
	if (begin_turn(cache, &own))
	{
		int count = take_batch(cache, &own, batch);

		if (!gj_run_stopped(cache->run))
			gj_cache_search(cache, batch, count);
		end_turn(cache, batch, count);
	}
	reply->count = own.count * own.k;
	return own.count == 0 && own.bytes > 0 ? "The positions do not suit the cache." : NULL;
}

static const char *
feed(GjCache *cache, const GjCacheRequest *request, const char *buffer)
{
	const GjCacheEntries *entries = &cache->entries;
	bool is_sound = true;

	begin_turn(cache, NULL);
	if (memcmp(&cache->cursor, &request->from, sizeof(GjCacheCursor)) == 0)
	{
		pthread_rwlock_wrlock(&cache->entries_lock);
		is_sound = gj_cache_apply(cache, buffer, request->bytes);
		pthread_rwlock_unlock(&cache->entries_lock);
		cache->cursor = request->to;
	}
	if (!is_sound || entries->of_kind[GJ_ENTRY_DEAD] > entries->count / 2 + TOLERATED_DEAD)
		gj_run_cancel(cache->run);
	end_turn(cache, NULL, 0);
	return is_sound ? NULL : "The changes to the cache are malformed.";
}

static const char *
list(GjCache *cache, const GjCacheRequest *request, char *buffer, GjCacheReply *reply)
{
	if ((unsigned) request->kind >= GJ_ENTRY_KINDS || request->first < 0)
		return "The cache has no such entries.";
	begin_turn(cache, NULL);
	if (!gj_run_stopped(cache->run))
		gj_cache_list(cache, request->kind, request->first, (GjCacheMatch *) buffer, reply);
	end_turn(cache, NULL, 0);
	return NULL;
}

static const char *
copy(GjCache *cache, const GjCacheRequest *request, char *buffer, GjCacheReply *reply)
{
	if (request->first < 0 || request->first > INT64_MAX / 2)
		return "No row has such a TID.";
	pthread_rwlock_rdlock(&cache->entries_lock);
	if (!gj_run_stopped(cache->run))
		gj_cache_copy(cache, request->first, buffer, reply);
	pthread_rwlock_unlock(&cache->entries_lock);
	return NULL;
}

/* Completes a reply, and releases the cache. One that failed is dropped, with no answer. */
static void
finish(GjCache *cache, GjCacheReply *reply)
{
	GjCacheReply own = *reply;
	GjError error;

	pthread_mutex_lock(&cache->lock);
	*reply = cache->summary;
	reply->device_bytes = gj_gpu_resident_bytes(cache->resident);
	pthread_mutex_unlock(&cache->lock);
	reply->count = own.count;
	reply->next = own.next;
	if (gj_run_failed(cache->run, &error))
	{
		if (error.status != GJ_ERROR_NO_JOB)
			gj_log("dropped the cache of index %u: %s", cache->key.index, error.detail);
		gj_cache_drop(cache->number);
		*reply = (GjCacheReply){0};
	}
	gj_cache_release(cache);
}

static GjCache *
cache_for(const GjCacheRequest *request)
{
	if (request->action == GJ_CACHE_DESCRIBE && request->number == 0)
		gj_drop_orphaned_caches();
	if (request->action == GJ_CACHE_DESCRIBE)
		return gj_cache_after(request->number);
	if (request->action == GJ_CACHE_RENEW)
		gj_cache_drop(request->number);
	return request->action <= GJ_CACHE_RENEW ? gj_cache_open(request)
											 : gj_cache_find(request->number);
}

const char *
gj_cache_answer(const GjCacheRequest *request, const GjSpec *spec, char *data, size_t bytes,
				GjCacheReply *reply)
{
	GjCacheAction action = request->action;
	const char *problem = NULL;
	GjCache *cache;

	if ((unsigned) action >= GJ_CACHE_ACTIONS ||
		(unsigned) request->key.element >= GJ_ELEMENT_COUNT || request->limit < 0 ||
		request->key.file[sizeof(request->key.file) - 1] != '\0' ||
		((action == GJ_CACHE_FEED || action == GJ_CACHE_SEARCH) &&
		 (uint64_t) request->bytes > bytes))
		return "The request to the cache is malformed, or out of turn.";
	if ((cache = cache_for(request)) == NULL)
		return NULL;
	if (action == GJ_CACHE_FEED)
		problem = feed(cache, request, data);
	else if (action == GJ_CACHE_SEARCH)
		problem = search(cache, request, spec, data, reply);
	else if (action == GJ_CACHE_LIST)
		problem = list(cache, request, data, reply);
	else if (action == GJ_CACHE_COPY)
		problem = copy(cache, request, data, reply);
	if (action == GJ_CACHE_FEED || action == GJ_CACHE_SEARCH)
		gj_cache_trim();
	finish(cache, reply);
	return problem;
}
