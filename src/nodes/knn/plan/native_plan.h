/*
 * native_plan.h
 *		The plan that PostgreSQL has made for a lateral subquery.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_NATIVE_PLAN_H
#define GPUJOIN_NODES_KNN_PLAN_NATIVE_PLAN_H

#include "nodes/pathnodes.h"

/* Whether it takes its order from an index that may miss rows, as HNSW and IVFFlat do. */
extern bool gj_native_plan_is_approximate(const RelOptInfo *lateral);

/* Whether any index gives it its order, so that it stops after the nearest rows. */
extern bool gj_native_plan_is_ordered(const RelOptInfo *lateral);

/* Whether it is anything but a plain scan, and so may apply some conditions before the others. */
extern bool gj_native_plan_is_indexed(const RelOptInfo *lateral);

/* What it takes for one outer row, given k and the time of one call of the distance. */
extern double gj_native_plan_seconds(const RelOptInfo *lateral, double k, double operator_seconds);

#endif
