/*
 * place.h
 *		Putting the join nodes that serve lookups into a level's finished paths.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_PLACE_H
#define GPUJOIN_NODES_LOOKUP_PLAN_PLACE_H

#include "nodes/pathnodes.h"

/* Call with the last relation of each query level. */
extern void gj_place_lookup_joins(PlannerInfo *root, RelOptInfo *final);

#endif
