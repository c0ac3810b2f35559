/*
 * serve.h
 *		GpuDistanceJoin for a correlated subquery on a radius.
 */
#ifndef GPUJOIN_NODES_DISTANCE_PLAN_SERVE_H
#define GPUJOIN_NODES_DISTANCE_PLAN_SERVE_H

#include "nodes/shared/plan/service.h"

/*
 * Sets *path to a node that finds the rows which pass the conditions, or only one if wants_one.
 * Returns why it cannot, or NULL.
 */
extern const char *gj_distance_serve(const GjService *service, List *conditions, bool wants_one,
									 CustomPath **path);

#endif
