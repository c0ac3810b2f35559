/*
 * candidate.h
 *		A join that has a threshold, with its conditions sorted out, and whether it is worth taking.
 */
#ifndef GPUJOIN_NODES_DISTANCE_PLAN_CANDIDATE_H
#define GPUJOIN_NODES_DISTANCE_PLAN_CANDIDATE_H

#include "nodes/shared/plan/cost.h"

typedef struct GjDistanceCandidate
{
	PlannerInfo *root;
	RelOptInfo *join;
	RelOptInfo *rels[GJ_SIDE_COUNT]; /* as the node reads them */
	RelOptInfo *const *native_rels;  /* as PostgreSQL does, with all their filters */
	JoinType type;
	GjMatchPlan match;

	/* Bare clauses. executor/distance/join.h describes them. */
	List *keys;
	List *nearness;
	List *before;
	Expr *threshold;
	List *after;
	List *filters; /* of an outer join's result */

	GjMatchWork work;
	GjMatchTime time;
} GjDistanceCandidate;

/* Fills in the work and the time. */
extern void gj_estimate_distance_join(GjDistanceCandidate *candidate);

/* Whether the node should clearly beat PostgreSQL's own plans. It explains its choice. */
extern bool gj_distance_join_pays(GjDistanceCandidate *candidate);

#endif
