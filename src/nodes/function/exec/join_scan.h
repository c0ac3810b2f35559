/*
 * join_scan.h
 *		GpuJoinScan, the plan node that takes the place of a join function's Function Scan.
 *
 * Its custom_exprs is the call, and its custom_scan_tlist the result columns that the query uses. A
 * node that counts pairs has a custom_private, which says whether it counts by left id. Its columns
 * are then that id, if so, and the fused counts (nodes/shared/plan/aggregation.h).
 */
#ifndef GPUJOIN_NODES_FUNCTION_EXEC_JOIN_SCAN_H
#define GPUJOIN_NODES_FUNCTION_EXEC_JOIN_SCAN_H

#include "nodes/extensible.h"

#include "functions/result_stream.h"
#include "nodes/shared/node_names.h"

extern const CustomScanMethods gj_join_scan_methods;

extern bool gj_is_join_scan(const PlanState *node);

/* Ends a GpuJoinScan's join, once nobody will ask for its rows and its workers have ended. */
extern void gj_join_scan_release(PlanState *node);

#endif
