/*
 * distance_join.h
 *		GpuDistanceJoin, the plan node for a join on a distance threshold.
 *
 * After the match, its custom_private has the join type: inner, left, semi or anti. Its
 * custom_exprs has five lists of conditions: those that the engine applies exactly, those to
 * evaluate before the threshold, the threshold, those to evaluate after it, and those that stand
 *for a spatial index, which come first for a pair that the engine has not found to be near.
 *
 * With fused counts (planner/aggregate/aggregation.h), a sixth list has their arguments, and a last
 * private item says whether each outer row gives a result of its own.
 */
#ifndef GPUJOIN_NODES_DISTANCE_EXEC_DISTANCE_JOIN_H
#define GPUJOIN_NODES_DISTANCE_EXEC_DISTANCE_JOIN_H

#include "nodes/extensible.h"

#include "nodes/shared/node_names.h"

extern const CustomScanMethods gj_distance_join_methods;

#endif
