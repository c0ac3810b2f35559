/*
 * log_reader.c
 *		Copies one page at a time, and pieces records together.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "index/log_reader.h"

GjLogReader *
gj_log_open(Relation index, BufferAccessStrategy strategy)
{
	GjLogReader *reader = palloc0(sizeof(GjLogReader));

	reader->index = index;
	reader->strategy = strategy;
	initStringInfo(&reader->pieced);
	gj_log_rewind(reader);
	return reader;
}

BufferAccessStrategy
gj_log_strategy(Relation index)
{
	return RelationGetNumberOfBlocks(index) > (BlockNumber) NBuffers / 4
			   ? GetAccessStrategy(BAS_BULKREAD)
			   : NULL;
}

void
gj_log_rewind(GjLogReader *reader)
{
	reader->meta = gj_read_meta(reader->index);
	reader->place = reader->meta.head;
	reader->has_page = reader->has_resumed = reader->is_overtaken = false;
}

/* A place beyond the tail can be checked only against a later tail. */
void
gj_log_resume(GjLogReader *reader, GjLogPlace place)
{
	if (place.offset == reader->place.offset && place.checksum == reader->place.checksum)
		return;
	if (place.offset > reader->meta.tail.offset)
		gj_log_rewind(reader);
	reader->place = place;
	reader->has_resumed = true;
	reader->is_overtaken = place.offset > reader->meta.tail.offset;
}

/* Ends the reading at what does not fit. Returns NULL, unless that can only be damage. */
static const GjLogRecord *
give_up(GjLogReader *reader, BlockNumber block, const char *what)
{
	if (!reader->has_resumed)
		gj_report_damage(reader->index, block, what);
	reader->is_overtaken = true;
	return NULL;
}

void
gj_log_close(GjLogReader *reader)
{
	pfree(reader->pieced.data);
	pfree(reader);
}

/* Makes reader->page that of a place. Returns false if the reader is overtaken. */
static bool
need_page(GjLogReader *reader, GjLogPlace place)
{
	Buffer buffer;

	if (reader->has_page && gj_page_has_offset(reader->page.data, place.offset))
		return true;
	CHECK_FOR_INTERRUPTS();
	if (place.block == GJ_META_BLOCK || place.block >= reader->meta.blocks)
		return give_up(reader, place.block,
					   "is in the chain of pages, but is no page of the log") != NULL;
	buffer =
		ReadBufferExtended(reader->index, MAIN_FORKNUM, place.block, RBM_NORMAL, reader->strategy);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	memcpy(reader->page.data, BufferGetPage(buffer), BLCKSZ);
	UnlockReleaseBuffer(buffer);
	reader->has_page = true;
	if (gj_page_has_offset(reader->page.data, place.offset))
		return true;
	if (place.offset / GJ_LOG_BYTES >= gj_read_meta(reader->index).head.offset / GJ_LOG_BYTES)
		give_up(reader, place.block, "is not the page that the log leads to");
	reader->is_overtaken = true;
	return false;
}

static const char *
bytes_at(const GjLogReader *reader, uint64 offset)
{
	return reader->page.data + GJ_LOG_START + offset % GJ_LOG_BYTES;
}

/* The record at reader->start, whose page is in hand; or NULL. Sets reader->place.block. */
static const GjLogRecord *
whole_record(GjLogReader *reader)
{
	GjLogPlace place = reader->start;
	size_t left = reader->bytes;

	if (place.offset % GJ_LOG_BYTES + left < GJ_LOG_BYTES)
		return (const GjLogRecord *) bytes_at(reader, place.offset);
	resetStringInfo(&reader->pieced);
	while (left > 0)
	{
		size_t part = Min(left, GJ_LOG_BYTES - place.offset % GJ_LOG_BYTES);

		if (!need_page(reader, place))
			return NULL;
		appendBinaryStringInfo(&reader->pieced, bytes_at(reader, place.offset), (int) part);
		left -= part;
		place.offset += part;
		if (place.offset % GJ_LOG_BYTES == 0)
			place.block = gj_log_link(reader->page.data)->next;
	}
	reader->place.block = place.block;
	return (const GjLogRecord *) reader->pieced.data;
}

const GjLogRecord *
gj_log_next(GjLogReader *reader)
{
	GjLogPlace start = reader->start = reader->place;
	GjLogPlace tail = reader->meta.tail;
	const GjLogRecord *record;

	if (reader->is_overtaken)
		return NULL;
	if (start.offset == tail.offset && start.checksum != tail.checksum)
		return give_up(reader, tail.block, "ends a log whose checksum is wrong");
	if (start.offset == tail.offset || !need_page(reader, start))
		return NULL;
	reader->bytes = gj_log_record_bytes((const GjLogRecord *) bytes_at(reader, start.offset),
										reader->meta.element);
	if (reader->bytes == 0 || reader->bytes > tail.offset - start.offset)
		return give_up(reader, start.block, "has a record of an impossible kind or size");
	if ((record = whole_record(reader)) == NULL)
		return NULL;
	if (record->crc != gj_log_record_crc(record, reader->bytes))
		return give_up(reader, start.block, "has a record whose checksum is wrong");
	gj_pass_record(&reader->place, record, reader->bytes);
	return record;
}
