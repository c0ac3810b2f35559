/*
 * append.c
 *		Writes past the tail, a few pages to a WAL record, and moves the tail last.
 *
 * The metapage is in every record, so a page leaves the free ones and joins the chain in one step.
 */
#include "postgres.h"

#include "access/generic_xlog.h"

#include "index/append.h"

#define MOST_LOG_PAGES (MAX_GENERIC_XLOG_PAGES - 1)

typedef struct Appender
{
	Relation index;
	bool without_wal;
	Buffer meta_buffer;
	GjIndexMeta meta;

	/* The WAL record in hand, if any, and the log pages that are locked for it. */
	GenericXLogState *wal;
	Page meta_page;
	Buffer buffers[MOST_LOG_PAGES];
	Page pages[MOST_LOG_PAGES];
	int count;
} Appender;

static Page
page_to_change(const Appender *appender, Buffer buffer, int flags)
{
	return appender->without_wal ? BufferGetPage(buffer)
								 : GenericXLogRegisterBuffer(appender->wal, buffer, flags);
}

static void
begin_step(Appender *appender)
{
	if (!appender->without_wal)
		appender->wal = GenericXLogStart(appender->index);
	appender->meta_page = page_to_change(appender, appender->meta_buffer, 0);
}

static void
finish_step(Appender *appender)
{
	gj_put_meta(appender->meta_page, appender->meta);
	if (appender->without_wal)
		MarkBufferDirty(appender->meta_buffer);
	else
		GenericXLogFinish(appender->wal);
	while (appender->count > 0)
	{
		Buffer buffer = appender->buffers[--appender->count];

		if (appender->without_wal)
			MarkBufferDirty(buffer);
		UnlockReleaseBuffer(buffer);
	}
}

/* Locks a block for the step in hand. Locking one twice would never end. */
static Page
hold(Appender *appender, BlockNumber block, int flags)
{
	Buffer buffer;

	Assert(appender->count < MOST_LOG_PAGES);
	for (int i = 0; i < appender->count; i++)
		if (BufferGetBlockNumber(appender->buffers[i]) == block)
			gj_report_damage(appender->index, block, "is in the chain of pages twice");
	if (block == GJ_META_BLOCK || block >= appender->meta.blocks)
		gj_report_damage(appender->index, block,
						 "is in the chain of pages, but is no page of the log");

	/* Only the holder of the metapage's lock extends the file. */
	buffer = ReadBuffer(appender->index,
						flags != 0 && block == RelationGetNumberOfBlocks(appender->index) ? P_NEW
																						  : block);
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	appender->buffers[appender->count] = buffer;
	return appender->pages[appender->count++] = page_to_change(appender, buffer, flags);
}

static void
hold_linked(Appender *appender, GjLogPlace place)
{
	if (!gj_page_has_offset(hold(appender, place.block, 0), place.offset))
		gj_report_damage(appender->index, place.block, "is not the page that the log leads to");
}

/* Takes the oldest free page, or else a new one, for the log from an offset on. */
static BlockNumber
hold_fresh(Appender *appender, uint64 offset)
{
	GjIndexMeta *meta = &appender->meta;
	bool is_reused = meta->oldest != meta->head.block;
	BlockNumber block = is_reused ? meta->oldest : meta->blocks++;
	Page page = hold(appender, block, GENERIC_XLOG_FULL_IMAGE);

	if (is_reused)
	{
		if (gj_log_link(page)->magic != GJ_INDEX_MAGIC ||
			gj_log_link(page)->sequence >= meta->head.offset / GJ_LOG_BYTES)
			gj_report_damage(appender->index, block, "is not the free page that it should be");
		meta->oldest = gj_log_link(page)->next;
	}
	gj_init_log_page(page, offset);
	return block;
}

/* Copies bytes to the log from a place on, and returns the block in which they end. */
static BlockNumber
write_bytes(Appender *appender, GjLogPlace place, const char *bytes, size_t count)
{
	while (count > 0)
	{
		size_t at = place.offset % GJ_LOG_BYTES;
		size_t part = Min(count, GJ_LOG_BYTES - at);
		Page page;

		if (appender->count == MOST_LOG_PAGES)
		{
			finish_step(appender);
			begin_step(appender);
		}
		if (appender->count == 0)
			hold_linked(appender, place);
		page = appender->pages[appender->count - 1];
		memcpy(page + GJ_LOG_START + at, bytes, part);
		((PageHeader) page)->pd_lower = GJ_LOG_START + at + part;
		bytes += part;
		count -= part;
		place.offset += part;
		if (at + part < GJ_LOG_BYTES)
			break;

		/* An append that was cut short may have linked a page already. */
		if ((place.block = gj_log_link(page)->next) != InvalidBlockNumber)
			hold_linked(appender, place);
		else
			place.block = gj_log_link(page)->next = hold_fresh(appender, place.offset);
	}
	return place.block;
}

void
gj_append(Relation index, StringInfo records, GjAppendOptions options)
{
	Appender appender = {index, options.without_wal, ReadBuffer(index, GJ_META_BLOCK)};
	GjIndexMeta *meta = &appender.meta;
	BlockNumber last;

	LockBuffer(appender.meta_buffer, BUFFER_LOCK_EXCLUSIVE);
	*meta = gj_meta_of(index, BufferGetPage(appender.meta_buffer));
	begin_step(&appender);
	last = write_bytes(&appender, meta->tail, records->data, records->len);

	meta->tail.block = last;
	for (size_t at = 0, bytes; at < (size_t) records->len; at += bytes)
	{
		const GjLogRecord *record = (const GjLogRecord *) (records->data + at);

		bytes = gj_log_record_bytes(record, meta->element);
		gj_pass_record(&meta->tail, record, bytes);
	}
	if (options.head != NULL)
		meta->head = *options.head;
	meta->dead_bytes = Max(meta->dead_bytes + options.dead_bytes, 0);
	finish_step(&appender);
	UnlockReleaseBuffer(appender.meta_buffer);
	resetStringInfo(records);
}
