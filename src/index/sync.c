/*
 * sync.c
 *		Reads the log from the cache's cursor on, and feeds it to the engine a buffer at a time.
 *
 * Sessions that do so together each follow whoever is ahead.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "index/log_reader.h"
#include "index/sync.h"
#include "support/compat.h"
#include "support/settings.h"

/* No record gives more changes than fit in this. */
#define MOST_CHANGE_BYTES (sizeof(GjCacheChange) + GJ_MAX_DIMS * sizeof(double))

StaticAssertDecl(GJ_MOST_TOMBSTONES * sizeof(GjCacheChange) <= MOST_CHANGE_BYTES, "tombstones fit");

/* A cache takes its records, as much again for an index on the CPU, and two buffers at least. */
#define EXPECTED_FACTOR 2.1
#define LEAST_BYTES (2 * GJ_BUFFER_BYTES)

/* So many caches in turn are begun before a query does without. */
#define MOST_TRIES 3

static object_access_hook_type next_object_access;

void
gj_cache_link_close(GjCacheLink *link)
{
	if (link->job != NULL)
		gj_client_close(link->job);
	link->job = NULL;
}

static bool
ask(GjCacheLink *link, GjCacheRequest request)
{
	request.number = link->last.number;
	link->last = gj_client_ask_cache(link->job, &request);
	return link->last.number != 0;
}

bool
gj_cache_link_ask(GjCacheLink *link, GjCacheRequest request)
{
	if (link->job != NULL && !ask(link, request))
		gj_cache_link_close(link);
	return link->job != NULL;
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

/*
 * Feeds the cache up to the reader's tail. Returns false if the cache is gone, or its cursor leads
 * nowhere: its pages have been used again, or it is of a log that a crash has cut short.
 */
static bool
catch_up(GjCacheLink *link, GjLogReader *reader, GjElement element)
{
	for (;;)
	{
		GjCacheCursor from = link->last.cursor;
		char *end = link->buffer;
		const GjLogRecord *record = NULL;

		if (from.block != GJ_META_BLOCK)
			gj_log_resume(reader,
						  (GjLogPlace){from.offset, from.checksum, (BlockNumber) from.block});
		while (end + MOST_CHANGE_BYTES <= link->buffer + GJ_BUFFER_BYTES &&
			   (record = gj_log_next(reader)) != NULL)
			end = put_changes(end, record, reader->meta.element, element);
		if (reader->is_overtaken)
			return false;
		if (from.block != GJ_META_BLOCK && from.offset == reader->place.offset)
			return true;
		if (!ask(link, (GjCacheRequest){GJ_CACHE_FEED, .from = from,
										.to = {reader->place.offset, reader->place.checksum,
											   reader->place.block},
										.bytes = end - link->buffer}))
			return false;

		/* The log has checked the cursor, so whatever others have added to the cache since is
		 * right. */
		if (record == NULL && link->last.cursor.offset >= reader->place.offset)
			return true;
	}
}

bool
gj_cache_link_open(GjCacheLink *link, Relation index, GjMetric metric, GjElement element)
{
	GjSpec spec = {GJ_JOB_NEAREST,  metric, element,   .flags = GJ_STREAMED,
				   .eps = INFINITY, .k = 1, .parts = 1};
	GjLogReader *reader = gj_log_open(index, gj_log_strategy(index));
	const GjIndexMeta *meta = &reader->meta;
	double live = (double) (meta->tail.offset - meta->head.offset) - (double) meta->dead_bytes;
	GjCacheRequest request = {
		GJ_CACHE_OPEN,
		.key = {MyDatabaseId, RelationGetRelid(index), gj_relation_file(index), element,
				meta->build_id},
		.limit = (int64) gj_cache_memory_kilobytes * 1024,
		.bytes =
			(int64) (EXPECTED_FACTOR * live * (element == meta->element ? 1 : 2) + LEAST_BYTES)};
	bool is_current = false;

	gj_apply_settings(&spec);
	*link = (GjCacheLink){gj_client_create_soft(&spec)};
	link->buffer = gj_client_borrow(link->job)->data;
	for (int tries = 0; !is_current && tries < MOST_TRIES && ask(link, request); tries++)
	{
		gj_log_rewind(reader);
		is_current = catch_up(link, reader, element);
		request.action = GJ_CACHE_RENEW;
	}
	gj_log_close(reader);
	if (!is_current)
		gj_cache_link_close(link);
	return is_current;
}

void
gj_forget_cached(Oid database, Oid index, uint64 kept_build)
{
	gj_tell_once(
		&(GjRequest){.op = GJ_OP_CACHE,
					 .cache = {GJ_CACHE_DROP, .key = {database, index, .build_id = kept_build}}});
}

static bool
is_our_index(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	const FormData_pg_class *class;
	bool is_ours;

	if (!HeapTupleIsValid(tuple))
		return false;
	class = (Form_pg_class) GETSTRUCT(tuple);
	is_ours = class->relkind == RELKIND_INDEX && class->relam >= FirstNormalObjectId &&
			  class->relam == get_am_oid("gpujoin", true);
	ReleaseSysCache(tuple);
	return is_ours;
}

/* A drop that is rolled back costs only a reload. */
static void
watch_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *argument)
{
	if (next_object_access != NULL)
		next_object_access(access, catalog, object, column, argument);
	if (access == OAT_DROP && catalog == DatabaseRelationId)
		gj_forget_cached(object, InvalidOid, 0);
	else if (access == OAT_DROP && catalog == RelationRelationId && column == 0 &&
			 is_our_index(object))
		gj_forget_cached(MyDatabaseId, object, 0);
}

void
gj_watch_drops(void)
{
	next_object_access = object_access_hook;
	object_access_hook = watch_access;
}
