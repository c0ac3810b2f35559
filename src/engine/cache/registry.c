/*
 * registry.c
 *		The list of caches, the most recently used first. Being in it counts as a reference.
 */
#include <stdatomic.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "engine/cache/cache.h"
#include "engine/cache/state.h"
#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/parallel.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GjCache *newest;
static uint64_t last_number;
static _Atomic int64_t own_limit; /* as the last request gave it */
static atomic_bool is_trimming;

static int64_t
bytes_of(GjCache *cache)
{
	return gj_account_held(gj_run_account(cache->run), &(bool){0});
}

void
gj_cache_release(GjCache *cache)
{
	bool is_last;

	pthread_mutex_lock(&lock);
	is_last = --cache->references == 0;
	pthread_mutex_unlock(&lock);
	if (!is_last)
		return;
	gj_cache_leave_gpu(cache);
	gj_cache_free_segments(cache);
	gj_cache_free_buffers(cache);
	gj_run_destroy(cache->run);
}

typedef bool (*CacheTest)(GjCache *cache, void *context);

/* Drops each cache that passes a test, which is called on them from the newest on. */
static void
drop_if(CacheTest test, void *context)
{
	GjCache *dropped = NULL;

	pthread_mutex_lock(&lock);
	for (GjCache **link = &newest, *cache; (cache = *link) != NULL;)
		if (test(cache, context))
		{
			*link = cache->older;
			cache->older = dropped;
			dropped = cache;
		}
		else
			link = &cache->older;
	pthread_mutex_unlock(&lock);

	for (GjCache *next; dropped != NULL; dropped = next)
	{
		next = dropped->older;
		gj_run_cancel(dropped->run);
		gj_cache_release(dropped);
	}
}

static bool
has_number(GjCache *cache, void *number)
{
	return cache->number == *(uint64_t *) number;
}

void
gj_cache_drop(uint64_t number)
{
	drop_if(has_number, &number);
}

static bool
is_of_other_build(GjCache *cache, void *context)
{
	const GjCacheKey *key = context;

	return cache->key.database == key->database && cache->key.index == key->index &&
		   (cache->key.build_id != key->build_id || strcmp(cache->key.file, key->file) != 0);
}

/* The server empties the file of a relation that is dropped, and removes it later. */
void
gj_drop_orphaned_caches(void)
{
	uint64_t number = 0;

	for (GjCache *cache; (cache = gj_cache_after(number)) != NULL; gj_cache_release(cache))
	{
		struct stat file;

		number = cache->number;
		if (stat(cache->key.file, &file) != 0 || file.st_size == 0)
			gj_cache_drop(number);
	}
}

int64_t
gj_cache_own_limit(void)
{
	return own_limit;
}

/* The bytes that all caches may take now. */
static int64_t
allowed_bytes(void)
{
	GjMemoryTotals totals = gj_ledger_totals();
	int64_t limit = own_limit;

	if (limit == 0)
		limit = totals.limit / 2;
	return limit < totals.limit - totals.held ? limit : totals.limit - totals.held;
}

static bool
is_beyond(GjCache *cache, void *room)
{
	return (*(int64_t *) room -= bytes_of(cache)) < 0;
}

void
gj_cache_trim(void)
{
	drop_if(is_beyond, &(int64_t){allowed_bytes()});
}

static void *
trim(void *unused)
{
	gj_cache_trim();
	is_trimming = false;
	return unused;
}

/* The caller may be in the middle of a join, on another GPU than a cache's. */
static void
trim_soon(void)
{
	if (!atomic_exchange(&is_trimming, true) && !gj_thread_start(trim, NULL))
		is_trimming = false;
}

/* The first cache that passes a test, which counts as its use. The caller holds the lock. */
static GjCache *
use_if(CacheTest test, void *context)
{
	GjCache **link = &newest;
	GjCache *cache;

	while ((cache = *link) != NULL && !test(cache, context))
		link = &cache->older;
	if (cache == NULL)
		return NULL;
	*link = cache->older;
	cache->older = newest;
	newest = cache;
	cache->references++;
	return cache;
}

GjCache *
gj_cache_find(uint64_t number)
{
	GjCache *cache;

	pthread_mutex_lock(&lock);
	cache = use_if(has_number, &number);
	pthread_mutex_unlock(&lock);
	return cache;
}

GjCache *
gj_cache_after(uint64_t number)
{
	GjCache *least = NULL;

	pthread_mutex_lock(&lock);
	for (GjCache *cache = newest; cache != NULL; cache = cache->older)
		if (cache->number > number && (least == NULL || cache->number < least->number))
			least = cache;
	if (least != NULL)
		least->references++;
	pthread_mutex_unlock(&lock);
	return least;
}

static bool
has_key(GjCache *cache, void *key)
{
	return memcmp(&cache->key, key, sizeof(GjCacheKey)) == 0;
}

/*
 * A backend may go on with a number after its engine has been replaced, and must then find no
 * cache. So each engine counts from a random start. The caller holds the lock.
 */
static bool
can_number(void)
{
	uint64_t start;

	if (last_number == 0 && getrandom(&start, sizeof(start), 0) == sizeof(start))
		last_number = start / 2 + 1;
	return last_number != 0;
}

/* Puts a new cache in the list. The caller holds the lock. */
static void
add_cache(GjCacheKey key, int64_t limit)
{
	GjRun *run =
		gj_run_create_exempt(&(GjSpec){.kind = GJ_JOB_NEAREST, .host_memory_limit = limit});
	GjCache *cache = run != NULL ? gj_run_alloc(run, sizeof(GjCache)) : NULL;

	if (cache == NULL)
	{
		if (run != NULL)
			gj_run_destroy(run);
		return;
	}
	last_number++;
	*cache = (GjCache){last_number,
					   key,
					   run,
					   newest,
					   1,
					   PTHREAD_MUTEX_INITIALIZER,
					   PTHREAD_COND_INITIALIZER,
					   .summary = {last_number, key},
					   .entries_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
	newest = cache;
}

/* One that would be dropped before it is whole is not begun. */
GjCache *
gj_cache_open(const GjCacheRequest *request)
{
	GjCacheKey key = request->key;
	GjCache *cache;
	int64_t allowed;

	gj_ledger_on_crowding(trim_soon);
	drop_if(is_of_other_build, &key);
	if (atomic_exchange(&own_limit, request->limit) != request->limit)
		gj_cache_trim();

	allowed = allowed_bytes();
	pthread_mutex_lock(&lock);
	if ((cache = use_if(has_key, &key)) == NULL && request->bytes < allowed && can_number())
	{
		add_cache(key, gj_ledger_limit());
		cache = use_if(has_key, &key);
	}
	pthread_mutex_unlock(&lock);
	return cache;
}

bool
gj_has_caches(void)
{
	bool any;

	pthread_mutex_lock(&lock);
	any = newest != NULL;
	pthread_mutex_unlock(&lock);
	return any;
}
