/*
 * fused_layout.h
 *		The records and the aggregates that a fused hash job needs for a query.
 */
#ifndef GPUJOIN_NODES_HASH_PLAN_FUSED_LAYOUT_H
#define GPUJOIN_NODES_HASH_PLAN_FUSED_LAYOUT_H

#include "nodes/hash/plan/candidate.h"
#include "nodes/shared/plan/aggregation.h"

/* executor/aggregate/hash_join.h describes the lists. */
typedef struct GjFusedLayout
{
	GjEquality equality;
	List *columns[GJ_SIDE_COUNT];
	List *values;
	List *counts;
} GjFusedLayout;

/* Returns why the engine cannot compute the aggregates, or NULL. */
extern const char *gj_lay_out_fused_job(const GjAggregation *aggregation,
										const GjHashCandidate *candidate, GjFusedLayout *layout);

#endif
