/*
 * fused.h
 *		Counting the pairs of a GpuDistanceJoin in the node.
 */
#ifndef GPUJOIN_NODES_DISTANCE_PLAN_FUSED_H
#define GPUJOIN_NODES_DISTANCE_PLAN_FUSED_H

#include "nodes/pathnodes.h"

/* Takes each path of the node that is offered, before add_path() can free it. */
extern void gj_note_distance_path(PlannerInfo *root, const CustomPath *path);

#endif
