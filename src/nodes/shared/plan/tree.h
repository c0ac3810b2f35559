/*
 * tree.h
 *		Walking over, and changing, the finished tree of paths of one query level.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_TREE_H
#define GPUJOIN_NODES_SHARED_PLAN_TREE_H

#include "nodes/pathnodes.h"

/* Where a path keeps its inputs, as a list of Path **, the outer one first. NIL for a scan. */
extern List *gj_path_inputs(Path *path);

/* A shallow copy of a scan, a join or a grouping that can compute its own target; or else NULL. */
extern Path *gj_copy_projecting_path(const Path *path);

/*
 * Call with the last relation of a write to a table that has children. The planner stands for the
 * identity of such a row by a special Var, which it does not allow in a custom node's scan tuple.
 * If a path has one of our joins, this gives those Vars a relation of their own.
 */
extern void gj_name_row_identities(PlannerInfo *root, RelOptInfo *final);

/* Adds an entry to the range table of a level that is being planned, and returns its number. */
extern int gj_add_range_entry(PlannerInfo *root, RangeTblEntry *entry);

#endif
