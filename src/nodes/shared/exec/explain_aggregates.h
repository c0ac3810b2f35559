/*
 * explain_aggregates.h
 *		What EXPLAIN says of a node with fused aggregates.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_EXPLAIN_AGGREGATES_H
#define GPUJOIN_NODES_SHARED_EXEC_EXPLAIN_AGGREGATES_H

#include "nodes/execnodes.h"

struct ExplainState;

/* Lists the aggregates of the node's scan tuple, if it has any. */
extern void gj_explain_aggregates(CustomScanState *node, List *ancestors, struct ExplainState *es);

#endif
