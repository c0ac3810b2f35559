/*
 * slabs.h
 *		Chunks of a shared store that lie in the engine's buffers.
 *
 * A dynamic shared area grows under one lock, and the leader frees it page by page, which together
 * take as long as sixteen processes need to fill it. The engine's buffers are pooled.
 *
 * A place in a slab is a handle that has GJ_IN_SLAB set, which no pointer has. It is valid for as
 * long as the process is connected to the job.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SLABS_H
#define GPUJOIN_NODES_SHARED_EXEC_SLABS_H

#include "client/job.h"

#define GJ_IN_SLAB ((int64) 1 << 61)

/* Returns the first place of a new slab, or 0 if the engine has none to spare. */
static inline int64
gj_slab_add(GjJobHandle *job)
{
	int64 number = gj_client_add_slab(job);

	return number >= 0 ? GJ_IN_SLAB | number * (int64) GJ_BUFFER_BYTES : 0;
}

static inline void *
gj_slab_address(GjJobHandle *job, int64 place)
{
	uint64 offset = (uint64) (place & ~GJ_IN_SLAB);

	return gj_client_slab(job, (int64) (offset / GJ_BUFFER_BYTES)) + offset % GJ_BUFFER_BYTES;
}

#endif
