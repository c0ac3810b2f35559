/*
 * path.h
 *		Planning GpuJoinScan.
 */
#ifndef GPUJOIN_NODES_FUNCTION_PLAN_PATH_H
#define GPUJOIN_NODES_FUNCTION_PLAN_PATH_H

#include "nodes/pathnodes.h"

/* If an item of FROM calls a join function, replaces its paths with the node's. */
extern void gj_add_join_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);

/* Remembers the serial path of a function that returns pairs, in case they are only counted. */
extern void gj_note_pair_scan(PlannerInfo *root, const CustomPath *path);

#endif
