/*
 * cache.h
 *		The requests by which backends keep an index's entries in the engine, and search them.
 *
 * A cache stands for an index's log up to a cursor. Whoever finds it behind feeds it the rest. It
 * may vanish between any two requests, and the reply then says that it is not there.
 *
 * Requests need no job, and leave no state in their connection. Their data follows them in the same
 * message, as its payload. Only COPY and a long FEED have a job, and their data in one of
 * its borrowed buffers.
 */
#ifndef GPUJOIN_COMMON_CACHE_H
#define GPUJOIN_COMMON_CACHE_H

#include "common/distance.h"

/* The most neighbours that a search may ask for. */
#define GJ_CACHE_MOST_NEAREST 8192

/* The most positions of a search, and of all the searches that share a pass. */
#define GJ_CACHE_BATCH 256

/* The most bytes that follow a request or a reply. A socket's usual buffer has room for them. */
#define GJ_PAYLOAD_BYTES ((size_t) 192 << 10)

/* Between these lengths every operator is trusted with a vector, and no distance overflows. */
#define GJ_CACHE_SHORTEST 1e-12
#define GJ_CACHE_LONGEST 1e18

typedef enum GjCacheAction
{
	GJ_CACHE_OPEN,   /* key, limit, bytes expected; finds or makes the cache */
	GJ_CACHE_RENEW,  /* the same, but first drops the one with this number */
	GJ_CACHE_FEED,   /* from, to, bytes of GjCacheChange; ignored unless the cursor is from */
	GJ_CACHE_SEARCH, /* spec, k, bytes of positions -> k GjCacheMatch for each */
	GJ_CACHE_LIST,   /* kind, first -> count of GjCacheMatch without distances, next */
	GJ_CACHE_COPY,   /* first, a TID -> count of copies, and next, the TID that they stop before */
	GJ_CACHE_DESCRIBE, /* number -> the cache with the next higher one */
	GJ_CACHE_ACTIONS
} GjCacheAction;

typedef struct GjCacheKey
{
	uint32_t database;
	uint32_t index;
	uint64_t build_id;
	GjElement element; /* of the cache, which may be wider than the index's */
	char file[100];    /* the index's, from the data directory, and padded with zeros */
} GjCacheKey;

/* The engine only compares cursors. That of a new cache is all zeros. */
typedef struct GjCacheCursor
{
	uint64_t offset;
	uint64_t checksum;
	uint64_t block;
} GjCacheCursor;

typedef enum GjEntryKind
{
	GJ_ENTRY_PLAIN, /* is searched: of the dimensions of the first such, and of an ordinary length
					 */
	GJ_ENTRY_ZERO,
	GJ_ENTRY_NULL,
	GJ_ENTRY_OTHER,
	GJ_ENTRY_DEAD, /* as a change: the TID's entry, if it has one, is gone */
	GJ_ENTRY_KINDS
} GjEntryKind;

/*
 * One with dims is followed by a position, and the engine finds its kind. A change that adds a TID
 * which has a live entry is ignored, since VACUUM has only moved that entry.
 */
typedef struct GjCacheChange
{
	int64_t tid;
	GjEntryKind kind;
	int32_t dims;
} GjCacheChange;

/*
 * A search gives each position its k nearest plain entries, the furthest first. That one's distance
 * is the frontier: no nearer entry is missing. Dead entries have a tid of GJ_NO_TID, and so have
 * those at an infinite distance that fill up the k.
 */
#define GJ_NO_TID (-1)

typedef struct GjCacheMatch
{
	int64_t tid;
	double distance;
} GjCacheMatch;

/*
 * A copy is an int64 TID, and from this offset on a plain entry's position. They come in the order
 * of their TIDs. A TID is a block's number, and in its low bits a row's number in that.
 */
#define GJ_COPY_OFFSET 32
#define GJ_TID_ROW_BITS 16

typedef struct GjCacheRequest
{
	GjCacheAction action;
	GjEntryKind kind;
	uint64_t number; /* of the cache, as a reply gave it */
	GjCacheKey key;
	GjCacheCursor from;
	GjCacheCursor to;
	int64_t limit; /* on the bytes of all caches, or 0 for half of the limit on all jobs */
	int64_t bytes;
	int64_t k;
	int64_t first;
} GjCacheRequest;

typedef struct GjCacheReply
{
	uint64_t number; /* or 0 if the cache is not there */
	GjCacheKey key;
	GjCacheCursor cursor;
	int32_t dims; /* of the plain entries, or 0 */
	int64_t entries[GJ_ENTRY_KINDS];
	int64_t host_bytes;
	int64_t device_bytes;
	double longest; /* of the plain entries */

	int64_t count;
	int64_t next; /* the first of a further LIST or COPY, or 0 */
} GjCacheReply;

/* The kind of a position, if its dimensions are right, from its length. A NaN is of kind OTHER. */
static inline GjEntryKind
gj_kind_of_length(double length)
{
	if (length == 0)
		return GJ_ENTRY_ZERO;
	return length >= GJ_CACHE_SHORTEST && length <= GJ_CACHE_LONGEST ? GJ_ENTRY_PLAIN
																	 : GJ_ENTRY_OTHER;
}

/* A position's length, or 1 for a bit string. A constant element specializes each loop. */
GJ_INLINE GjLength
gj_entry_length(GjElement element, int32_t dims, const void *position)
{
	GjLength of_bits = {1, 1};

	if (element == GJ_ELEMENT_F32)
		return gj_length(GJ_ELEMENT_F32, dims, position);
	if (element == GJ_ELEMENT_F16)
		return gj_length(GJ_ELEMENT_F16, dims, position);
	return element == GJ_ELEMENT_F64 ? gj_length(GJ_ELEMENT_F64, dims, position) : of_bits;
}

static inline double
gj_length_value(GjLength length)
{
	return sqrt(length.squared) / length.scale;
}

#endif
