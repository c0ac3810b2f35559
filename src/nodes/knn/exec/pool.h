/*
 * pool.h
 *		The inner rows of one class, for the pairs that the engine does not see.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_POOL_H
#define GPUJOIN_NODES_KNN_EXEC_POOL_H

#include "nodes/knn/exec/sorter.h"
#include "nodes/shared/exec/join_state.h"

typedef struct GjPoolRow
{
	int64 group;
	int64 handle;
	int64 index; /* within the pool, before it was put in order of group */
} GjPoolRow;

/* A pool starts as all zeros, and is filled at its first use. */
typedef struct GjPool
{
	GjPoolRow *rows;
	int64 count;
	int uses;
	bool arranged; /* by group, and within a group by the tie-breaks if there was a sorter */
} GjPool;

/*
 * Returns *count inner rows of a class, which include all those of a group. tie_breaks is NULL, or
 * sorts by columns of the inner row. This overwrites the inner part of the scan tuple, and must be
 * called in a memory context that lasts as long as the pool.
 */
extern const GjPoolRow *gj_pool_rows(GjPool *pool, GjJoinState *join_state, GjRowClass class,
									 GjSorter *tie_breaks, int64 group, int64 *count);

#endif
