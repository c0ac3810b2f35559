/*
 * join.h
 *		What GpuDistanceJoin and GpuHashJoin do alike with an ordinary join of two relations.
 */
#ifndef GPUJOIN_MATCH_JOIN_H
#define GPUJOIN_MATCH_JOIN_H

#include "planner/match/path.h"

/* One way round of a join. */
typedef struct GjPairing
{
	PlannerInfo *root;
	RelOptInfo *join;
	RelOptInfo *rels[GJ_SIDE_COUNT];
	JoinType type; /* as the query has it: inner, left, full, semi or anti */
	List *restrictions;
} GjPairing;

/* Turns a call of the join hook into those ways round that a node should consider. */
extern void gj_consider_pairings(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
								 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra,
								 void (*consider)(const GjPairing *pairing));

extern GjJoinSides gj_pairing_sides(const GjPairing *pairing);

/* Whether a restriction applies to an outer join's result, and not to its pairs. */
extern bool gj_is_filter(const GjPairing *pairing, const RestrictInfo *restriction);

/* Bare clauses, in the order of PostgreSQL's own joins, in which one may guard the next. */
extern void gj_sort_restrictions(const GjPairing *pairing, List **conditions, List **filters);

/* What a clause, or a list of them, costs for one row. */
extern Cost gj_clause_cost(PlannerInfo *root, void *clause);

/* Why no node can make the join, as a sentence, or NULL. */
extern const char *gj_pairing_obstacle(const GjPairing *pairing);

/* For gpujoin.force: drops all of a join's paths but one node's, and says so. */
extern void gj_force_node(RelOptInfo *join, const CustomPathMethods *methods);

#endif
