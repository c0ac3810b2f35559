/*
 * stack.h
 *		Putting the join nodes for several sites on top of one path.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_STACK_H
#define GPUJOIN_NODES_LOOKUP_PLAN_STACK_H

#include "nodes/lookup/plan/join.h"

/*
 * Adds a node for each of the sites that is certain, which runs the site's SubPlan itself and
 * returns its value as one more column. Returns the top path, which may be the input.
 */
extern Path *gj_serve_early(List *sites, Path *input, GjPlace above);

/*
 * Adds a node for each site. Each reads those below it ahead, so all but the top one run their
 * subqueries early. That one takes over any filters, and then returns just the target, if one is
 * given. Returns the top path; with filters, NULL if no node can take them.
 */
extern Path *gj_serve_sites(List *sites, Path *input, List *filters, PathTarget *target,
							GjPlace above);

#endif
