/*
 * node_names.h
 *		The names by which EXPLAIN, gpujoin.explain_choice and parallel workers know the nodes.
 */
#ifndef GPUJOIN_NODES_SHARED_NODE_NAMES_H
#define GPUJOIN_NODES_SHARED_NODE_NAMES_H

#define GJ_JOIN_SCAN_NAME "GpuJoinScan"
#define GJ_DISTANCE_JOIN_NAME "GpuDistanceJoin"
#define GJ_KNN_JOIN_NAME "GpuKnnJoin"
#define GJ_HASH_JOIN_NAME "GpuHashJoin"
#define GJ_INDEX_SCAN_NAME "GpuIndexScan"
#define GJ_JOIN_INPUT_NAME "JoinInput"
#define GJ_JOIN_MATCHES_NAME "JoinMatches"

#endif
