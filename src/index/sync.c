/*
 * sync.c
 *		Reads the log from the cache's cursor on, and feeds it to the engine a buffer at a time.
 *
 * Sessions that do so together each follow whoever is ahead.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "client/job.h"
#include "index/log_reader.h"
#include "index/sync.h"
#include "support/compat.h"
#include "support/settings.h"

/* No record gives more changes than fit in this. */
#define MOST_CHANGE_BYTES (sizeof(GjCacheChange) + GJ_MAX_DIMS * sizeof(double))

StaticAssertDecl(GJ_MOST_TOMBSTONES * sizeof(GjCacheChange) <= MOST_CHANGE_BYTES, "tombstones fit");
StaticAssertDecl(MOST_CHANGE_BYTES <= GJ_PAYLOAD_BYTES, "any record fits");

/* More of the log than this is worth a job, for its buffer. */
#define LONG_FEED_BYTES (1 << 20)

/* A cache takes its records, as much again for an index on the CPU, and a buffer at least. */
#define EXPECTED_FACTOR 1.05
#define LEAST_BYTES GJ_BUFFER_BYTES

/* So many caches in turn are begun before a query does without. */
#define MOST_TRIES 3

bool
gj_cache_link_ask(GjCacheLink *link, GjCacheRequest request)
{
	request.number = link->last.number;
	link->last =
		gj_line_ask(&link->spec, &request, request.action > GJ_CACHE_RENEW ? request.bytes : 0);
	return link->last.number != 0;
}

static char *
put_change(char *target, ItemPointerData tid, GjEntryKind kind, int32 dims)
{
	*(GjCacheChange *) target = (GjCacheChange){gj_tid_code(tid), kind, dims};
	return target + sizeof(GjCacheChange);
}

/* Writes the changes that a record stands for, and returns their end. */
static char *
put_changes(char *target, const GjLogRecord *record, GjElement stored, GjElement element)
{
	int32 count = (int32) record->count;

	for (int i = 0; record->kind == GJ_RECORD_TOMBSTONES && i < count; i++)
		target = put_change(target, ((const ItemPointerData *) (record + 1))[i], GJ_ENTRY_DEAD, 0);
	if (!gj_is_live_entry(record))
		return target;
	if (record->kind != GJ_RECORD_POSITION)
		return put_change(target, record->tid,
						  record->kind == GJ_RECORD_NULL ? GJ_ENTRY_NULL : GJ_ENTRY_OTHER, 0);
	target = put_change(target, record->tid, GJ_ENTRY_PLAIN, count);
	if (element == stored)
		memcpy(target, record + 1, gj_position_bytes(element, count));
	else
		gj_widen_position(record, (double *) target);
	return target + gj_position_bytes(element, count);
}

/* Where changes are gathered: in the payload, or if they are many in a buffer of the engine's. */
typedef struct Feeder
{
	GjJobHandle *job; /* or NULL */
	GjMapping *buffer;
	char *data;
	size_t room;
} Feeder;

static bool
feed(GjCacheLink *link, const Feeder *feeder, GjCacheRequest request)
{
	if (feeder->job == NULL)
		return gj_cache_link_ask(link, request);
	request.number = link->last.number;
	link->last = gj_client_ask_cache(feeder->job, feeder->buffer, &request);
	return link->last.number != 0;
}

/*
 * Feeds the cache up to the reader's tail. Returns false if the cache is gone, or its cursor leads
 * nowhere: its pages have been used again, or it is of a log that a crash has cut short.
 */
static bool
catch_up(GjCacheLink *link, GjLogReader *reader, Feeder *feeder)
{
	for (;;)
	{
		GjCacheCursor from = link->last.cursor;
		const GjLogRecord *record = NULL;
		char *end;

		if (from.block != GJ_META_BLOCK)
			gj_log_resume(reader,
						  (GjLogPlace){from.offset, from.checksum, (BlockNumber) from.block});
		if (feeder->job == NULL &&
			reader->meta.tail.offset > reader->place.offset + LONG_FEED_BYTES)
		{
			feeder->job = gj_client_create_soft(&link->spec);
			feeder->buffer = gj_client_borrow(feeder->job);
			feeder->data = feeder->buffer->data;
			feeder->room = GJ_BUFFER_BYTES;
		}
		for (end = feeder->data; end + MOST_CHANGE_BYTES <= feeder->data + feeder->room &&
								 (record = gj_log_next(reader)) != NULL;)
			end = put_changes(end, record, reader->meta.element, link->spec.element);
		if (reader->is_overtaken)
			return false;
		if (from.block != GJ_META_BLOCK && from.offset == reader->place.offset)
			return true;
		if (!feed(link, feeder,
				  (GjCacheRequest){
					  GJ_CACHE_FEED, .from = from,
					  .to = {reader->place.offset, reader->place.checksum, reader->place.block},
					  .bytes = end - feeder->data}))
			return false;

		/* The log has checked the cursor, so what others have added since is right. */
		if (record == NULL && link->last.cursor.offset >= reader->place.offset)
			return true;
	}
}

/* Whether a cache that was opened after the metapage was read is at that tail. */
static bool
is_at_tail(const GjCacheLink *link, const GjIndexMeta *meta)
{
	GjCacheCursor cursor = link->last.cursor;

	return cursor.block == meta->tail.block && cursor.offset == meta->tail.offset &&
		   cursor.checksum == meta->tail.checksum;
}

static bool
synchronize(GjCacheLink *link, Relation index, GjCacheRequest request)
{
	BufferAccessStrategy strategy = gj_log_strategy(index);
	GjLogReader *reader = gj_log_open(index, strategy);
	Feeder feeder = {.data = gj_line_payload(), .room = GJ_PAYLOAD_BYTES};
	bool is_current = catch_up(link, reader, &feeder);

	request.action = GJ_CACHE_RENEW;
	for (int tries = 1; !is_current && tries < MOST_TRIES && gj_cache_link_ask(link, request);
		 tries++)
	{
		gj_log_rewind(reader);
		is_current = catch_up(link, reader, &feeder);
	}
	if (feeder.job != NULL)
		gj_client_close(feeder.job);
	gj_log_close(reader);
	FreeAccessStrategy(strategy);
	return is_current;
}

static bool
open_link(GjCacheLink *link, Relation index, GjMetric metric, GjElement element, bool may_begin)
{
	GjIndexMeta meta = gj_read_meta(index);
	double live = (double) (meta.tail.offset - meta.head.offset) - (double) meta.dead_bytes;
	double copies = (element == meta.element ? 1 : 2) * (gj_expects_gpu() ? 1 : 2);
	GjCacheRequest request = {
		GJ_CACHE_OPEN, .key = {MyDatabaseId, RelationGetRelid(index), meta.build_id, element},
		.limit = (int64) gj_cache_memory_kilobytes * 1024,
		.bytes =
			may_begin ? (int64) (EXPECTED_FACTOR * copies * live + LEAST_BYTES) : PG_INT64_MAX};

	*link = (GjCacheLink){{GJ_JOB_NEAREST, metric, element, .flags = GJ_STREAMED, .eps = INFINITY,
						   .k = 1, .parts = 1}};
	gj_apply_settings(&link->spec);
	gj_relation_file(index, request.key.file, sizeof(request.key.file));
	return gj_cache_link_ask(link, request) &&
		   (is_at_tail(link, &meta) || synchronize(link, index, request));
}

bool
gj_cache_link_open(GjCacheLink *link, Relation index, GjMetric metric, GjElement element)
{
	return open_link(link, index, metric, element, true);
}

bool
gj_cache_link_find(GjCacheLink *link, Relation index, GjMetric metric, GjElement element)
{
	return open_link(link, index, metric, element, false);
}
