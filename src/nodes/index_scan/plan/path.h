/*
 * path.h
 *		Offering GpuIndexScan for a table.
 */
#ifndef GPUJOIN_NODES_INDEX_SCAN_PLAN_PATH_H
#define GPUJOIN_NODES_INDEX_SCAN_PLAN_PATH_H

#include "nodes/pathnodes.h"

extern void gj_add_index_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);

/* Whether a path has a GpuIndexScan in it. */
extern bool gj_searches_index(Path *path);

#endif
