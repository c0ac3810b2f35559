/*
 * projected.h
 *		The projections of an order's rows, which stand in for their points (bounds/projection.h).
 */
#ifndef GPUJOIN_ENGINE_CPU_PROJECTED_H
#define GPUJOIN_ENGINE_CPU_PROJECTED_H

#include "engine/cpu/order.h"

/* Fills in the order's projections, if the plan has any. Returns false if the run has stopped. */
extern bool gj_order_project(GjRun *run, const GjJoin *join, const GjPlan *plan, GjOrder *order);

#endif
