/*
 * native_plan.h
 *		The plan that PostgreSQL has made for a lateral subquery.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_NATIVE_PLAN_H
#define GPUJOIN_NODES_KNN_PLAN_NATIVE_PLAN_H

#include "nodes/pathnodes.h"

/* Whether the plan takes its order from an index that may miss rows, as HNSW and IVFFlat do. */
extern bool gj_native_plan_is_approximate(const RelOptInfo *lateral);

/* Whether the plan takes its order from any index, and so stops after the nearest rows. */
extern bool gj_native_plan_is_ordered(const RelOptInfo *lateral);

/* Whether the plan is more than a plain scan, and so may apply some conditions before others. */
extern bool gj_native_plan_is_indexed(const RelOptInfo *lateral);

/* Whether a parallel worker can run the plan. Its LIMIT keeps the planner from saying so. */
extern bool gj_native_plan_suits_workers(PlannerInfo *root, const RelOptInfo *lateral);

/* The plan's seconds for one outer row, given k and the time of one call of the distance. */
extern double gj_native_plan_seconds(const RelOptInfo *lateral, double k, double operator_seconds);

#endif
