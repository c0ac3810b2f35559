/*
 * path.h
 *		The paths and plans of the nodes that have a join state.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_PATH_H
#define GPUJOIN_NODES_SHARED_PLAN_PATH_H

#include "nodes/extensible.h"
#include "optimizer/optimizer.h"

#include "nodes/shared/plan/cost.h"

/* What a path is charged for each row that it returns. */
#define GJ_ROW_COST (cpu_tuple_cost / 2)

/* Why no node can make this join relation, as a sentence, or NULL. */
extern const char *gj_match_obstacle(PlannerInfo *root, RelOptInfo *join);

/* Whether the whole statement is planned for its first rows. */
extern bool gj_is_for_cursor(const PlannerInfo *root);

/*
 * Whether a relation may be one of dozens of branches or partitions under one Gather. That would
 * open all their joins before the first row and close them after the last, so they are not made
 * parallel.
 */
extern bool gj_is_one_of_many(const PlannerInfo *root, const RelOptInfo *rel);

/* How many workers the backends' share of the work deserves, within the settings. */
extern int gj_choose_workers(const PlannerInfo *root, const GjMatchTime *time, RelOptInfo *outer);

/* Whether a relation is one ordinary table or materialized view, without TABLESAMPLE. */
extern bool gj_is_plain_table(PlannerInfo *root, const RelOptInfo *rel);

/* A partial path for a relation, or NULL. A table gets one even if its rows are all in TOAST. */
extern Path *gj_partial_input(PlannerInfo *root, RelOptInfo *rel, int workers);

/* The cheapest path for all of a relation. With keeps_order, no workers shuffle its rows. */
extern Path *gj_whole_input(const RelOptInfo *rel, bool keeps_order);

/*
 * A path with its rows and costs, to which the caller adds the cost of its own conditions. With
 * workers, the outer path must be partial and the inner one partial or parallel safe. The first two
 * items of its custom_private are the packed match, completed with what the paths tell.
 */
extern CustomPath *gj_make_match_path(PlannerInfo *root, RelOptInfo *join, Path *outer, Path *inner,
									  const GjMatchPlan *match, const GjMatchTime *time,
									  int workers, const CustomPathMethods *methods);

/*
 * Makes the plan of a path from gj_make_match_path(). columns are Vars that the node computes, for
 * the end of its scan tuple. expressions, which may be lists, follow the match's in custom_exprs.
 * They and quals may be from below an outer join that targets are above. The rest of the path's
 * custom_private follows the match's options in the plan's.
 */
extern CustomScan *gj_make_match_plan(CustomPath *path, List *targets, List *children,
									  List *columns, List *expressions, List *quals,
									  const CustomScanMethods *methods);

/* The clauses of a scan's restrictions, but for one-time filters, in the order of their tests. */
extern List *gj_order_filters(PlannerInfo *root, List *restrictions);

/* Whether two lists of Vars and PlaceHolderVars have one in common, however it is marked. */
extern bool gj_shares_column(List *these, List *those);

/* By how much the planner divides a partial path's rows, given its number of workers. */
extern double gj_parallel_divisor(int workers);

#endif
