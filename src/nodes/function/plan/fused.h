/*
 * fused.h
 *		Counting the pairs of eps_selfjoin and eps_join in GpuJoinScan.
 */
#ifndef GPUJOIN_NODES_FUNCTION_PLAN_FUSED_H
#define GPUJOIN_NODES_FUNCTION_PLAN_FUSED_H

#include "nodes/pathnodes.h"

/* Takes the node's serial path, for a function that returns pairs. */
extern void gj_note_pair_scan(PlannerInfo *root, const CustomPath *path);

#endif
