/*
 * hoist.h
 *		Serving the sites in a step's own filters and target, by moving those above the step.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_HOIST_H
#define GPUJOIN_NODES_LOOKUP_PLAN_HOIST_H

#include "nodes/lookup/plan/join.h"

/* Returns the path to use in place of one, which is left as it is. lookups are the level's. */
extern Path *gj_hoist_sites(PlannerInfo *root, List *lookups, Path *path, GjPlace above);

#endif
