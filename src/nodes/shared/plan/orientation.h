/*
 * orientation.h
 *		What GpuDistanceJoin and GpuHashJoin do alike with an ordinary join of two relations.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_ORIENTATION_H
#define GPUJOIN_NODES_SHARED_PLAN_ORIENTATION_H

#include "nodes/shared/plan/path.h"

/* A node must be this many times as fast as the native plan, since the estimates are rough. */
#define GJ_LEAST_GAIN 1.5

/* A join, with its outer and inner sides chosen. */
typedef struct GjOrientation
{
	PlannerInfo *root;
	RelOptInfo *join;
	RelOptInfo *rels[GJ_SIDE_COUNT];
	JoinType type; /* as the query has it: inner, left, full, semi or anti */
	List *restrictions;
	SpecialJoinInfo description;
	bool is_subquery; /* PostgreSQL runs the inner side as a subquery, once for each outer row */
	bool subquery_is_indexed;
	bool subquery_searches_index; /* by GpuIndexScan */
	bool keeps_inner_order; /* PostgreSQL's join gets no inner path that workers would shuffle */
	List *keys;             /* conditions that PostgreSQL's join must test before all others */
} GjOrientation;

/* Given the join hook's arguments, calls consider for each orientation that a node should try. */
extern void gj_consider_orientations(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
									 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra,
									 void (*consider)(const GjOrientation *orientation));

extern GjJoinSides gj_orientation_sides(const GjOrientation *orientation);

/* Whether a restriction applies to an outer join's result, and not to its pairs. */
extern bool gj_is_filter(const GjOrientation *orientation, const RestrictInfo *restriction);

/* Splits the restrictions into bare conditions and filters, in the order PostgreSQL tests them. */
extern void gj_sort_restrictions(const GjOrientation *orientation, List **conditions,
								 List **filters);

/* The restrictions on neither side, which that leaves out. A Result above the node tests them. */
extern List *gj_gating_restrictions(const GjOrientation *orientation);

/* Inserts a clause into a list that is sorted by cost, after those that cost no more. */
extern List *gj_insert_by_cost(PlannerInfo *root, List *clauses, Expr *clause);

/* What a clause, or a list of them, costs for one row. */
extern Cost gj_clause_cost(PlannerInfo *root, void *clause);

/* The estimated share of all pairs of two relations' rows that pass a list of clauses. */
extern double gj_pair_share(PlannerInfo *root, RelOptInfo *outer, RelOptInfo *inner, List *clauses);

/* Why no node can make the join, as a sentence, or NULL. */
extern const char *gj_orientation_obstacle(const GjOrientation *orientation);

/* The seconds that reading a relation takes, by its cheapest path. */
extern double gj_read_seconds(const RelOptInfo *rel);

/* Reports the seconds of the node (ours) and of the native plan, under gpujoin.explain_choice. */
extern void gj_explain_estimates(const char *node, bool offered,
								 RelOptInfo *const rels[GJ_SIDE_COUNT], double ours, double theirs);

/* Whether a node may have parallel paths. It says so if only /dev/shm stands in the way. */
extern bool gj_can_share(const RelOptInfo *join, const char *node, int workers, bool inner_fits);

/* The plan of a path whose custom_private ends with the node's expressions and its filters. */
extern Plan *gj_make_join_plan(CustomPath *path, List *targets, List *children,
							   const CustomScanMethods *methods);

/* For gpujoin.force: makes the planner choose another order of joins, if there is one. */
extern void gj_shun_join(RelOptInfo *join);

/* For gpujoin.force: drops all of a join's paths but one node's, and says so. */
extern void gj_force_node(RelOptInfo *join, const CustomPathMethods *methods);

#endif
