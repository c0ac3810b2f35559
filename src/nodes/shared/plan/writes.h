/*
 * writes.h
 *		When reading rows ahead would change what a statement writes or locks.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_WRITES_H
#define GPUJOIN_NODES_SHARED_PLAN_WRITES_H

#include "nodes/pathnodes.h"

/* Why no node may read the rows of this query level ahead, as a sentence, or NULL. */
extern const char *gj_write_obstacle(PlannerInfo *root);

#endif
