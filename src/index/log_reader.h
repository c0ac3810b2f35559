/*
 * log_reader.h
 *		Reading an index's log, and checking it, while others write.
 */
#ifndef GPUJOIN_INDEX_LOG_READER_H
#define GPUJOIN_INDEX_LOG_READER_H

#include "index/records.h"

typedef struct GjLogReader
{
	Relation index;
	BufferAccessStrategy strategy;
	GjIndexMeta meta;  /* whose tail ends the reading */
	GjLogPlace place;  /* after the last record */
	GjLogPlace start;  /* before it */
	size_t bytes;      /* its size */
	bool is_overtaken; /* the reading ended early, as its pages have been used again */
	bool has_resumed;  /* so what looks like damage may be the fault of the place that was given */

	bool has_page;
	PGAlignedBlock page;
	StringInfoData pieced; /* a record that spans pages */
} GjLogReader;

/* Begins at the head, in the current memory context. strategy may be NULL. */
extern GjLogReader *gj_log_open(Relation index, BufferAccessStrategy strategy);

/* As for a table, a scan that would crowd the shared buffers goes through a ring. Else NULL. */
extern BufferAccessStrategy gj_log_strategy(Relation index);

/* Goes to the head, and takes the tail anew. */
extern void gj_log_rewind(GjLogReader *reader);

/* Goes to where some reader once was. If the log has no such place, this one is overtaken. */
extern void gj_log_resume(GjLogReader *reader, GjLogPlace place);

/* The next record, valid until the next call, or NULL at the end. */
extern const GjLogRecord *gj_log_next(GjLogReader *reader);

extern void gj_log_close(GjLogReader *reader);

#endif
