/*
 * slabs.h
 *		Slabs: buffers that a job keeps for its clients' own rows, and never reads.
 *
 * All calls but gj_slabs_free() are thread safe.
 */
#ifndef GPUJOIN_ENGINE_JOBS_SLABS_H
#define GPUJOIN_ENGINE_JOBS_SLABS_H

#include <pthread.h>

#include "engine/runtime/run.h"

/* Starts as zeros, with the lock initialized. */
typedef struct GjSlabs
{
	pthread_mutex_t lock;
	GjBuffer *newest; /* a list */
	int64_t count;
} GjSlabs;

/* Adds a slab and sets its *number. Unless memory is plentiful, returns NULL at once. */
extern GjBuffer *gj_slabs_add(GjSlabs *slabs, GjRun *run, int64_t *number);

/* gj_slabs_add() within the job's own limit. It may wait, and is NULL only if the run stops. */
extern GjBuffer *gj_slabs_need(GjSlabs *slabs, GjRun *run, int64_t *number);

/* The slab with this number, or NULL. */
extern GjBuffer *gj_slabs_find(GjSlabs *slabs, int64_t number);

extern void gj_slabs_free(GjSlabs *slabs);

#endif
