/*
 * totals.h
 *		The groups that a fused job holds back, and their way out as partial rows.
 *
 * A thread takes a set of totals from the job's pool, adds to it, and gives it back. So totals
 * outlive a probe, and a thread that waits for its consumer holds nothing that another needs. Rows
 * go out when a set can grow no more, and when the pool is flushed. They go to the run that is
 * named in the call. If that has stopped, they are lost.
 */
#ifndef GPUJOIN_ENGINE_HASH_TOTALS_H
#define GPUJOIN_ENGINE_HASH_TOTALS_H

#include "engine/hash/entry.h"

typedef struct GjTotalsPool GjTotalsPool;
typedef struct GjTotals GjTotals;

/* A pool whose sets may take about bytes together from run. NULL if the run has stopped. */
extern GjTotalsPool *gj_totals_pool(GjRun *run, const GjHashLayout *layout, int64_t bytes);

/* Lends a set of totals, or returns NULL if the run has stopped. Giving back NULL does nothing. */
extern GjTotals *gj_totals_take(GjTotalsPool *pool);
extern void gj_totals_give_back(GjTotals *totals);

/* Adds from 1 to GJ_HASH_BATCH joined rows to a set. Either all are deferred, or none is. */
extern void gj_totals_add(GjRun *run, GjTotals *totals, const GjJoinedRow *rows, int count);

/* Adds entries that the GPU has totalled to one of the pool's sets. */
extern void gj_totals_absorb(GjRun *run, GjTotalsPool *pool, const uint64_t *entries, size_t count);

/* Combines the sets that nobody has taken, and publishes their rows to run. */
extern void gj_totals_flush(GjRun *run, GjTotalsPool *pool);

#endif
