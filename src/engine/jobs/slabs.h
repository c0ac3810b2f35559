/*
 * slabs.h
 *		Buffers that a job keeps for its clients' own use, and never reads.
 *
 * All calls but the last are thread safe.
 */
#ifndef GPUJOIN_ENGINE_JOBS_SLABS_H
#define GPUJOIN_ENGINE_JOBS_SLABS_H

#include <pthread.h>

#include "engine/runtime/run.h"

typedef struct GjSlabs
{
	pthread_mutex_t lock;
	GjBuffer *newest; /* a list */
	int64_t count;
} GjSlabs;

extern void gj_slabs_init(GjSlabs *slabs);

/* NULL, with no wait and no failure, unless memory is plentiful. */
extern GjBuffer *gj_slabs_add(GjSlabs *slabs, GjRun *run, int64_t *number);

/* NULL if there is none of that number. */
extern GjBuffer *gj_slabs_find(GjSlabs *slabs, int64_t number);

extern void gj_slabs_free(GjSlabs *slabs);

#endif
