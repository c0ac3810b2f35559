/*
 * row_writer.c
 *		Borrowing buffers from the engine, and handing them back filled with rows.
 */
#include "postgres.h"

#include "client/row_writer.h"

/* Prefaulting a whole buffer would cost a small join more than all the rest of its work. */
#define SMALL_INPUT_BYTES (256 * 1024)

void
gj_writer_init(GjRowWriter *writer, GjJobHandle *job, GjSide side, int32 dims, size_t record_bytes)
{
	*writer = (GjRowWriter){
		.record_bytes = record_bytes, .rows = {.side = side, .dims = dims}, .job = job};
}

void
gj_writer_flush(GjRowWriter *writer)
{
	if (writer->rows.count == 0)
		return;
	gj_client_put_rows(writer->job, writer->buffer, writer->rows);
	writer->total_rows += writer->rows.count;
	writer->rows.count = 0;
	writer->buffer = NULL;
	writer->room = 0;
}

void
gj_writer_make_room(GjRowWriter *writer, size_t bytes)
{
	bool large = writer->buffer != NULL || bytes > SMALL_INPUT_BYTES;

	if (bytes > GJ_BUFFER_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row of table \"%s\" has too large an id or group",
					   writer->job->ticket.labels[writer->rows.side].table),
				errdetail("The row takes %zu bytes, and the limit is %zu.", bytes, GJ_BUFFER_BYTES),
				errhint("Use a hash of the value, in a view."));

	if (writer->buffer != NULL && (size_t) (writer->keys - writer->record) < bytes)
		gj_writer_flush(writer);
	if (writer->buffer == NULL)
	{
		writer->buffer = gj_client_borrow(writer->job);
		writer->record = writer->buffer->data;
		writer->keys = writer->buffer->data + GJ_BUFFER_BYTES;
	}
	if (large)
		gj_prefault(writer->buffer, GJ_BUFFER_BYTES);
	writer->room = large ? (size_t) (writer->keys - writer->record) : SMALL_INPUT_BYTES;
	Assert(writer->room >= bytes);
}
