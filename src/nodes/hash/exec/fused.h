/*
 * fused.h
 *		The form of GpuHashJoin that returns fused aggregates instead of pairs.
 *
 * The match's groups are the parts of the key. The scan tuple ends with the partial aggregates
 * (nodes/shared/plan/aggregation.h). Of its other columns, only those grouped by are set.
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
	GJ_FUSED_VALUES,   /* for each aggregate of the query, the index of the engine's */
	GJ_FUSED_COUNTS    /* likewise, of the engine's count of its values, or -1 */
};

/* The items of custom_exprs after the match. */
enum
{
	GJ_FUSED_CONDITIONS = 1,
	GJ_FUSED_COLUMNS /* for each side, the list of columns that its records carry */
};

/* Whether a GpuHashJoin has fused aggregates. One that returns pairs has fewer private items. */
static inline bool
gj_hash_plan_is_fused(const CustomScan *plan)
{
	return list_length(plan->custom_private) > GJ_FUSED_COUNTS;
}

extern Node *gj_create_fused_hash_state(void);

#endif
