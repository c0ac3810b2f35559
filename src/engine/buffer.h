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
	int64_t rows;          /* of the batch that it holds */
	struct GjBuffer *next; /* in the list of whoever holds it */
} GjBuffer;

/* A buffer with stale contents, or NULL with errno set. */
extern GjBuffer *gj_buffer_take(void);

extern void gj_buffer_give_back(GjBuffer *buffer);

#endif
