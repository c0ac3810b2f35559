/*
 * rows.h
 *		Making sets of rows, without copying a record.
 */
#ifndef GPUJOIN_ENGINE_JOIN_ROWS_H
#define GPUJOIN_ENGINE_JOIN_ROWS_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

typedef bool (*GjRecordTest)(const void *context, const char *record);

/* Makes an empty set with room for chunks chunks. Here, false always means the run has stopped. */
extern bool gj_rows_init(GjRun *run, GjRows *rows, int32_t chunks);

/* Adds the first count records of a buffer. */
extern void gj_rows_append(GjRows *rows, GjBuffer *buffer, int32_t count);

/* Sets *slice to rows [begin, end), which must not be empty. The caller frees slice->chunks. */
extern bool gj_rows_slice(GjRun *run, const GjRows *rows, size_t stride, int64_t begin, int64_t end,
						  GjRows *slice);

/*
 * Narrows a set to the rows that pass a test, by moving them to the front of their buffers.
 * A copy of the set that was made before still holds all its rows.
 */
extern bool gj_rows_select(GjRun *run, const GjJoin *join, GjRows *rows, GjRecordTest test,
						   const void *context);

/* gj_rows_select() that also sets *rest to the rows that fail, at the back of their buffers. */
extern bool gj_rows_split(GjRun *run, const GjJoin *join, GjRows *rows, GjRows *rest,
						  GjRecordTest test, const void *context);

#endif
