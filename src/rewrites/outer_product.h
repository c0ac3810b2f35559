/*
 * outer_product.h
 *		Letting the planner join the tables that a lateral subquery refers to, before that subquery.
 */
#ifndef GPUJOIN_REWRITES_OUTER_PRODUCT_H
#define GPUJOIN_REWRITES_OUTER_PRODUCT_H

#include "nodes/pathnodes.h"

/* Call it for each item of FROM, before the search for a join order. */
extern void gj_allow_outer_product(PlannerInfo *root, const RelOptInfo *rel,
								   const RangeTblEntry *entry);

#endif
