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
	RelOptInfo *rels[GJ_SIDE_COUNT]; /* without the filters that the node postpones */
	RelOptInfo *const *native_rels;  /* as PostgreSQL reads them, with all their filters */
	JoinType type;
	GjMatchPlan match;

	/* Clauses without their RestrictInfo. ../exec/distance_join.h describes the first five. */
	List *keys;
	List *nearness;
	List *before;
	Expr *threshold;
	List *after;
	List *filters; /* of an outer join's result */

	GjMatchWork work;
	GjMatchTime time;
} GjDistanceCandidate;

/* Fills in candidate->work and candidate->time. */
extern void gj_estimate_distance_join(GjDistanceCandidate *candidate);

/* Whether the node should clearly beat PostgreSQL's own plans. It explains its choice. */
extern bool gj_distance_join_pays(GjDistanceCandidate *candidate);

/* Remembers a path, in case its pairs are only counted. Call it before add_path() can free it. */
extern void gj_note_distance_path(PlannerInfo *root, const CustomPath *path);

#endif
