/*
 * path.h
 *		Planning GpuJoinScan.
 */
#ifndef GPUJOIN_NODES_FUNCTION_PLAN_PATH_H
#define GPUJOIN_NODES_FUNCTION_PLAN_PATH_H

#include "nodes/pathnodes.h"

/* Replaces the paths of an item of FROM with the node's, if the item is a call of a join function.
 */
extern void gj_add_join_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);

#endif
