/*
 * vacuum.c
 *		Removing the entries of dead rows, and winning back their room.
 *
 * Only VACUUM moves the head, and a table has one at a time, so its readers are never overtaken.
 */
#include "postgres.h"

#include "access/generic_xlog.h"

#include "index/access_method.h"
#include "index/append.h"
#include "index/log_reader.h"
#include "support/compat.h"
#include "support/ensure.h"

/* Cleaning begins, and ends, when the live bytes are so many times the dead ones. */
#define CLEANED_FROM 4
#define CLEANED_TO 16

#define MOVED_BYTES (256 * 1024) /* at a time */

/* Entries that are about to be removed. */
typedef struct Removal
{
	ItemPointerData tids[GJ_MOST_TOMBSTONES];
	GjLogPlace places[GJ_MOST_TOMBSTONES];
	int count;
	int64 bytes;
} Removal;

/* Marks the entries from first on that lie in one page, and returns the next. */
static int
mark_page(const IndexVacuumInfo *info, const Removal *removal, int first)
{
	BlockNumber block = removal->places[first].block;
	Buffer buffer =
		ReadBufferExtended(info->index, MAIN_FORKNUM, block, RBM_NORMAL, info->strategy);
	GenericXLogState *wal;
	Page page;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	wal = GenericXLogStart(info->index);
	page = GenericXLogRegisterBuffer(wal, buffer, 0);
	for (; first < removal->count && removal->places[first].block == block; first++)
		((GjLogRecord *) (page + GJ_LOG_START + removal->places[first].offset % GJ_LOG_BYTES))
			->state = GJ_RECORD_DEAD;
	GenericXLogFinish(wal);
	UnlockReleaseBuffer(buffer);
	return first;
}

static void
remove_batch(const IndexVacuumInfo *info, Removal *removal)
{
	StringInfoData records;

	if (removal->count == 0)
		return;
	initStringInfo(&records);
	gj_add_tombstones(&records, removal->tids, removal->count);
	gj_append(info->index, &records, (GjAppendOptions){.dead_bytes = removal->bytes + records.len});
	pfree(records.data);
	for (int next = 0; next < removal->count; gj_vacuum_delay_point())
		next = mark_page(info, removal, next);
	removal->count = 0;
	removal->bytes = 0;
}

IndexBulkDeleteResult *
gj_remove_entries(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
				  IndexBulkDeleteCallback is_dead, void *context)
{
	GjLogReader *reader = gj_log_open(info->index, info->strategy);
	Removal *removal = palloc0(sizeof(Removal));

	if (stats == NULL)
		stats = palloc0(sizeof(IndexBulkDeleteResult));
	stats->num_index_tuples = 0;
	for (const GjLogRecord *record; (record = gj_log_next(reader)) != NULL; gj_vacuum_delay_point())
	{
		ItemPointerData tid = record->tid;

		if (!gj_is_live_entry(record))
			continue;
		if (!is_dead(&tid, context))
		{
			stats->num_index_tuples++;
			continue;
		}
		stats->tuples_removed++;
		removal->bytes += (int64) reader->bytes;
		removal->tids[removal->count] = tid;
		removal->places[removal->count++] = reader->start;
		if (removal->count == GJ_MOST_TOMBSTONES)
			remove_batch(info, removal);
	}
	GJ_ENSURE(!reader->is_overtaken);
	remove_batch(info, removal);
	pfree(removal);
	gj_log_close(reader);
	return stats;
}

/* Moves the head on until no more than wanted bytes are dead, or the whole log has been gone
 * through. */
static void
move_head(const IndexVacuumInfo *info, GjLogReader *reader, int64 wanted)
{
	GjAppendOptions options = {.head = &reader->place};
	int64 dead = reader->meta.dead_bytes;
	StringInfoData records;

	initStringInfo(&records);
	for (const GjLogRecord *record; dead > wanted && (record = gj_log_next(reader)) != NULL;
		 gj_vacuum_delay_point())
	{
		int64 freed = gj_is_live_entry(record) ? 0 : (int64) reader->bytes;

		if (freed == 0)
			appendBinaryStringInfo(&records, (const char *) record, (int) reader->bytes);
		dead -= freed;
		options.dead_bytes -= freed;
		if (records.len >= MOVED_BYTES)
		{
			gj_append(info->index, &records, options);
			options.dead_bytes = 0;
		}
	}
	GJ_ENSURE(!reader->is_overtaken);

	/* What is left of the estimate at the tail was never there. */
	if (reader->place.offset == reader->meta.tail.offset)
		options.dead_bytes -= dead;
	gj_append(info->index, &records, options);
	pfree(records.data);
}

IndexBulkDeleteResult *
gj_clean_index(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	GjLogReader *reader;
	GjIndexMeta meta;
	int64 live;

	if (info->analyze_only)
		return stats;
	reader = gj_log_open(info->index, info->strategy);
	meta = reader->meta;
	live = Max((int64) (meta.tail.offset - meta.head.offset) - meta.dead_bytes, 0);
	if (meta.dead_bytes > live / CLEANED_FROM + (int64) GJ_LOG_BYTES)
		move_head(info, reader, live / CLEANED_TO);
	gj_log_close(reader);
	if (stats == NULL)
		return NULL;

	meta = gj_read_meta(info->index);
	stats->num_pages = RelationGetNumberOfBlocks(info->index);
	stats->pages_free =
		meta.blocks - 2 - (meta.tail.offset / GJ_LOG_BYTES - meta.head.offset / GJ_LOG_BYTES);
	stats->pages_deleted = stats->pages_free;
	return stats;
}
