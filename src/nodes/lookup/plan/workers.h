/*
 * workers.h
 *		Letting parallel workers run a correlated subquery that has a lookup.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_WORKERS_H
#define GPUJOIN_NODES_LOOKUP_PLAN_WORKERS_H

#include "nodes/pathnodes.h"

/* Call with the last relation of each query level. Marks an anchor's paths as parallel safe. */
extern void gj_let_workers_look_up(PlannerInfo *root, RelOptInfo *final);

/* Gives the table of such an anchor's outer rows workers by its rows, and not by its pages. */
extern void gj_choose_lookup_workers(PlannerInfo *root, RelOptInfo *table);

#endif
