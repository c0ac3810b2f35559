/*
 * buffer.h
 *		Memory that the engine shares with backends. Jobs borrow it through ledger/ledger.h.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_BUFFER_H
#define GPUJOIN_ENGINE_RUNTIME_BUFFER_H

#include "common/protocol.h"

typedef struct GjBuffer
{
	char *memory; /* GJ_BUFFER_BYTES */
	int fd;
	uint64_t name; /* never reused, so a client can cache its mapping by it */
	bool pinned;
	char *mapped; /* the GPUs' address for it, if it is pinned and has one */
	bool is_slab;
	struct GjAccount *account; /* that it is charged to, unless it is idle */
	double idle_since;
	int64_t rows;          /* of the batch that it holds */
	struct GjBuffer *next; /* in the list of whoever holds it */
} GjBuffer;

/* Allocates every page. Returns NULL with errno set, to ENOMEM or ENOSPC for lack of memory. */
extern GjBuffer *gj_buffer_create(void);
extern void gj_buffer_destroy(GjBuffer *buffer);

/* Undoes gj_gpu_pin() before a buffer is destroyed. cuda/ or gpu/absent.c defines it. */
extern void gj_gpu_unpin(GjBuffer *buffer);

/* Likewise drops any copy by gj_gpu_upload_early(), before records are moved or given up. */
extern void gj_gpu_forget_upload(const GjBuffer *buffer);

#endif
