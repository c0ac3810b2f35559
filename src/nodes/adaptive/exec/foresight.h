/*
 * foresight.h
 *		Reading outer rows ahead, so that the native plan's index scans can search for many at once.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_FORESIGHT_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_FORESIGHT_H

#include "nodes/index_scan/exec/coming.h"
#include "nodes/shared/exec/join_state.h"

typedef struct GjForesight
{
	GjComingValues coming;
	MemoryContext context; /* of their positions */
} GjForesight;

/* NULL unless the native plan searches an index, and outer positions can be computed early. */
extern GjForesight *gj_foresight_create(const GjJoinState *join_state);

/* Call when the next outer row may not be the one that was foreseen. */
extern void gj_foresight_forget(GjForesight *foresight);

/* Call before each outer row is taken for the native plan. Overwrites the scan tuple's outer part.
 */
extern void gj_foresight_advance(GjForesight *foresight, GjJoinState *join_state);

/* What to add to the measured seconds of the last row, so that all rows share a pass evenly. */
extern double gj_foresight_settle(GjForesight *foresight);

#endif
