/*
 * switch.h
 *		Running a join node's outer rows through the engine or through PostgreSQL's own plan.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_SWITCH_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_SWITCH_H

#include "nodes/shared/exec/join_state.h"

/*
 * How a node with fused aggregates makes results of the native plan's rows. Either may give NULL.
 */
typedef struct GjNativeResults
{
	TupleTableSlot *(*take_row)(GjJoinState *join_state); /* which is in the scan tuple */
	TupleTableSlot *(*flush)(GjJoinState *join_state);    /* at the end of a run of rows */
} GjNativeResults;

/*
 * Call last in BeginCustomScan. If the plan has a native child, this starts it and wraps the node's
 * methods, so that its ExecCustomScan runs only while the engine has the join. results may be NULL.
 * If starts_if_sure, the node skips the trial of the native plan where the forecast is sure.
 */
extern void gj_switch_begin(GjJoinState *join_state, const GjNativeResults *results,
							bool starts_if_sure, int eflags);

/* Tells a node that serves a subquery of PostgreSQL's plan for that. */
extern void gj_switch_foresee_for(GjJoinState *join_state, PlanState *native);

#endif
