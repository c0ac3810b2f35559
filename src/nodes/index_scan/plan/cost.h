/*
 * cost.h
 *		The cost of GpuIndexScan.
 */
#ifndef GPUJOIN_NODES_INDEX_SCAN_PLAN_COST_H
#define GPUJOIN_NODES_INDEX_SCAN_PLAN_COST_H

#include "nodes/pathnodes.h"

/* Sets the costs of a path that has its rows and its order. threshold may be NULL. */
extern void gj_cost_index_scan(PlannerInfo *root, IndexOptInfo *index, RestrictInfo *threshold,
							   Path *path);

/* The entries that a search will take, as far as the planner can tell. */
extern double gj_expected_entries(PlannerInfo *root, const IndexOptInfo *index,
								  RestrictInfo *threshold, const Path *path);

#endif
