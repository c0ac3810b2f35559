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

/* Its sets take about so many bytes together, from the run. NULL if that has stopped. */
extern GjTotalsPool *gj_totals_pool(GjRun *run, const GjHashLayout *layout, int64_t bytes);

/* NULL if the pool's run has stopped, which may be given back too. */
extern GjTotals *gj_totals_take(GjTotalsPool *pool);
extern void gj_totals_give_back(GjTotals *totals);

/* From 1 to GJ_HASH_BATCH rows. Either all are deferred, or none is. */
extern void gj_totals_add(GjRun *run, GjTotals *totals, const GjJoinedRow *rows, int count);

/* Adds entries that were totalled elsewhere. */
extern void gj_totals_absorb(GjRun *run, GjTotalsPool *pool, const uint64_t *entries, size_t count);

/* Combines the sets that nobody has taken, and returns their rows. */
extern void gj_totals_flush(GjRun *run, GjTotalsPool *pool);

#endif
