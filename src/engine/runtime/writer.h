/*
 * writer.h
 *		Fills a run's result batches one row at a time.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_WRITER_H
#define GPUJOIN_ENGINE_RUNTIME_WRITER_H

#include <string.h>

#include "engine/runtime/run.h"

typedef struct GjWriter
{
	GjRun *run;
	size_t row_bytes;
	GjBuffer *buffer;
	int64_t rows;
} GjWriter;

static inline GjWriter
gj_writer(GjRun *run, size_t row_bytes)
{
	return (GjWriter){.run = run, .row_bytes = row_bytes};
}

static inline void
gj_writer_finish(GjWriter *writer)
{
	if (writer->buffer != NULL)
		gj_run_publish(writer->run, writer->buffer, writer->rows);
	writer->buffer = NULL;
	writer->rows = 0;
}

/* Appends a row, and publishes the batch once it is full. Returns false if the run has stopped. */
static inline bool
gj_writer_put(GjWriter *writer, const void *row)
{
	if (writer->buffer == NULL && (writer->buffer = gj_run_acquire(writer->run)) == NULL)
		return false;
	memcpy(writer->buffer->memory + writer->rows * writer->row_bytes, row, writer->row_bytes);
	if (++writer->rows == gj_run_batch_rows(writer->run))
		gj_writer_finish(writer);
	return true;
}

#endif
