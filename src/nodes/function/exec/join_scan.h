/*
 * join_scan.h
 *		GpuJoinScan, the plan node that takes the place of a join function's Function Scan.
 *
 * Its custom_exprs is the call, and its custom_scan_tlist the result columns that the query uses.
 * If it has a custom_private, it counts pairs: the columns are then fused counts
 * (planner/aggregate/aggregation.h), after the left id if they are by that.
 */
#ifndef GPUJOIN_NODES_FUNCTION_EXEC_JOIN_SCAN_H
#define GPUJOIN_NODES_FUNCTION_EXEC_JOIN_SCAN_H

#include "nodes/extensible.h"

#include "functions/result_stream.h"
#include "nodes/shared/node_names.h"

extern const CustomScanMethods gj_join_scan_methods;

extern bool gj_is_join_scan(const PlanState *node);

/* Ends the join of such a node, whose rows nobody will ask for again. Any workers must have ended.
 */
extern void gj_join_scan_release(PlanState *node);

#endif
