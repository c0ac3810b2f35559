/*
 * distance_join.h
 *		GpuDistanceJoin, the plan node for a join on a distance threshold.
 *
 * Its custom_private has the match's options, the join type (inner, left, semi or anti) and, if
 * counts are fused, whether each outer row gives a result of its own.
 */
#ifndef GPUJOIN_NODES_DISTANCE_EXEC_DISTANCE_JOIN_H
#define GPUJOIN_NODES_DISTANCE_EXEC_DISTANCE_JOIN_H

#include "nodes/extensible.h"

#include "nodes/shared/node_names.h"

/* The items of custom_exprs after the match. Each but the last is a list of conditions. */
enum
{
	GJ_DISTANCE_KEYS = 1, /* applied exactly by the engine; only for EXPLAIN */
	GJ_DISTANCE_BEFORE,   /* evaluated before the threshold */
	GJ_DISTANCE_THRESHOLD,
	GJ_DISTANCE_AFTER,
	GJ_DISTANCE_NEARNESS, /* stand for a spatial index; tested first unless a pair surely passes */
	GJ_DISTANCE_COUNTED   /* the arguments of the fused counts; absent if there are none */
};

extern const CustomScanMethods gj_distance_join_methods;

#endif
