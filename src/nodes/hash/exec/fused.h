/*
 * fused.h
 *		The form of GpuHashJoin that returns fused aggregates instead of pairs.
 *
 * The match's groups are the parts of its key. The scan tuple ends with the partial aggregates
 * (planner/aggregate/aggregation.h). Of its other columns, a result has only those that are
 * grouped by.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_FUSED_H
#define GPUJOIN_NODES_HASH_EXEC_FUSED_H

#include "nodes/extensible.h"

/* The items of custom_private after the match. */
enum
{
	GJ_FUSED_JOIN_TYPE = 1,
	GJ_FUSED_KEY_WIDTHS,
	GJ_FUSED_EQUALITY, /* a bytea that holds a GjEquality */
	GJ_FUSED_VALUES,   /* for each aggregate, the engine's that has its value */
	GJ_FUSED_COUNTS    /* and the one that counts its values, or -1 */
};

/* And those of custom_exprs. */
enum
{
	GJ_FUSED_CONDITIONS = 1,
	GJ_FUSED_COLUMNS /* of the records, a list for each side */
};

/* A plan that returns pairs has fewer items. */
static inline bool
gj_hash_plan_is_fused(const CustomScan *plan)
{
	return list_length(plan->custom_private) > GJ_FUSED_COUNTS;
}

extern Node *gj_create_fused_hash_state(void);

#endif
