/*
 * row_writer.h
 *		Filling the engine's buffers with records from the front and keys from the back.
 */
#ifndef GPUJOIN_CLIENT_ROW_WRITER_H
#define GPUJOIN_CLIENT_ROW_WRITER_H

#include "client/job.h"
#include "support/write_prefetch.h"

typedef struct GjRowWriter
{
	char *record; /* where the next record goes */
	char *keys;   /* the top of the stack of keys; see tables/keys.h */
	size_t room;  /* bytes that can be written without gj_writer_make_room() */
	size_t record_bytes;
	GjRowsHeader rows; /* describes the records in the current buffer */
	int64 total_rows;  /* records in the buffers already handed to the job */
	GjMapping *buffer;
	GjJobHandle *job;
} GjRowWriter;

extern void gj_writer_init(GjRowWriter *writer, GjJobHandle *job, GjSide side, int32 dims,
						   size_t record_bytes);
extern void gj_writer_make_room(GjRowWriter *writer, size_t bytes);

/* Hands what has been written to the job. */
extern void gj_writer_flush(GjRowWriter *writer);

/* Makes room for a record and its keys, and returns its address. gj_writer_commit() keeps it. */
static inline char *
gj_writer_reserve(GjRowWriter *writer, size_t key_bytes)
{
	if (unlikely(writer->room < writer->record_bytes + key_bytes))
		gj_writer_make_room(writer, writer->record_bytes + key_bytes);
	return writer->record;
}

static inline void
gj_writer_commit(GjRowWriter *writer, size_t key_bytes)
{
	gj_prefetch_for_writing(writer->record, writer->record_bytes);
	writer->record += writer->record_bytes;
	writer->keys -= key_bytes;
	writer->room -= writer->record_bytes + key_bytes;
	writer->rows.count++;
}

#endif
