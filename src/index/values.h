/*
 * values.h
 *		Taking the out-of-line vectors of a table that is being scanned from its index's cache.
 *
 * That spares a join reading the TOAST table. The scan still decides which rows there are.
 */
#ifndef GPUJOIN_INDEX_VALUES_H
#define GPUJOIN_INDEX_VALUES_H

#include "nodes/execnodes.h"

#include "client/job.h"

typedef struct GjCachedValues GjCachedValues;

/*
 * For the rows of a plan. It may borrow one of the job's buffers, and
 * keeps that. Unless only_positions, it leaves arrays alone, as the cache has not got their bounds.
 */
extern GjCachedValues *gj_cached_values_create(MemoryContext context, PlanState *plan,
											   GjJobHandle *job, bool only_positions);

/* A varlena of the plan's last row: detoasted, until the next call, or else as it was. */
extern Datum gj_cached_value(GjCachedValues *values, Datum value);

#endif
