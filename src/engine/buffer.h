/*
 * buffer.h
 *		The pool of shared buffers.
 *
 * Making a buffer, and pinning it for the GPU, costs more than filling it, so both are done once
 * and the buffer then serves any job. All calls are thread safe.
 */
#ifndef GPUJOIN_BUFFER_H
#define GPUJOIN_BUFFER_H

#include "common/protocol.h"

typedef struct GjBuffer
{
	char *memory; /* GJ_BUFFER_BYTES */
	int fd;
	uint64_t name;
	bool pinned;
	double idle_since;
	int64_t rows;          /* of the batch that it holds */
	struct GjBuffer *next; /* in the list of whoever holds it */
} GjBuffer;

/* A buffer with stale contents, or NULL with errno set. */
extern GjBuffer *gj_buffer_take(void);

extern void gj_buffer_give_back(GjBuffer *buffer);

/* Frees the buffers that have lain in the pool for so many seconds, but for a small reserve. */
extern void gj_buffer_trim(double idle_seconds);

#endif
