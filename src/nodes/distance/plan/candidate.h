/*
 * candidate.h
 *		A join that has a threshold, with its conditions sorted out, and whether it is worth taking.
 */
#ifndef GPUJOIN_NODES_DISTANCE_PLAN_CANDIDATE_H
#define GPUJOIN_NODES_DISTANCE_PLAN_CANDIDATE_H

#include "nodes/shared/plan/orientation.h"
#include "spellings/implied.h"

typedef struct GjDistanceCandidate
{
	PlannerInfo *root;
	RelOptInfo *join;
	RelOptInfo *rels[GJ_SIDE_COUNT]; /* without the filters that the node postpones */
	const GjOrientation *native;     /* the join as PostgreSQL has it, with all the filters */
	JoinType type;
	GjMatchPlan match;

	/* Clauses without their RestrictInfo. ../exec/distance_join.h describes the first five. */
	List *keys;
	List *nearness;
	List *before;
	Expr *threshold;
	List *after;
	List *filters;     /* of an outer join's result */
	GjImplied implied; /* zeros if the threshold is one of the query's own conditions */

	GjMatchWork work;
	GjMatchTime time;
	GjForecast forecast;
	Path *native_join; /* over the cheapest outer path; NULL if the node is to have none */
} GjDistanceCandidate;

/* Whether the radius comes from the inner rows alone. The other orientation suits the engine. */
static inline bool
gj_has_inner_radius(const GjMatchPlan *match)
{
	return match->options.bound_kind == GJ_BOUND_INNER ||
		   (match->bound_terms[GJ_INNER] != NIL &&
			!contain_var_clause((Node *) match->bound_terms[GJ_OUTER]));
}

/* Whether the join looks the same from both sides, and its best path is the node's already. */
extern bool gj_repeats_mirror_image(const GjOrientation *orientation);

/* Takes the best threshold that the conditions have or imply. Returns false if there is none. */
extern bool gj_find_threshold(GjDistanceCandidate *candidate, const GjOrientation *orientation);

/* Sorts the join's conditions into candidate. Returns why they risk a new error, or NULL. */
extern const char *gj_sort_distance_conditions(GjDistanceCandidate *candidate,
											   const GjOrientation *orientation);

/* Then chooses the kind of job, and whether to keep positions detoasted. */
extern void gj_choose_distance_options(GjDistanceCandidate *candidate);

/*
 * Does both for a candidate that has its threshold, estimates it, and plans its native join.
 * Returns why the node is not to be offered, or NULL.
 */
extern const char *gj_prepare_distance_join(GjDistanceCandidate *candidate,
											const GjOrientation *orientation);

/* Adds a prepared candidate's serial and parallel paths to its join. */
extern void gj_add_candidate_paths(const GjDistanceCandidate *candidate);

/* Offers a full join that has a threshold as two nodes, or says why not. */
extern void gj_consider_full_join(const GjOrientation *full);

extern const CustomPathMethods gj_distance_path_methods;

/* Packs the candidate into a path from gj_make_match_path(). */
extern void gj_complete_distance_path(CustomPath *path, const GjDistanceCandidate *candidate);

/* The seconds in which PostgreSQL tests one pair. */
extern double gj_distance_pair_seconds(const GjDistanceCandidate *candidate);

/* Makes one threshold of the conditions that form a box, if any do. Returns the new conditions. */
extern List *gj_gather_box(GjDistanceCandidate *candidate, const GjJoinSides *sides,
						   List *conditions);

/* Fills in candidate->work and candidate->time. */
extern void gj_estimate_distance_join(GjDistanceCandidate *candidate);

/* Fills in candidate->forecast, given its native join. Returns whether the node could ever pay. */
extern bool gj_forecast_distance_join(GjDistanceCandidate *candidate);

/* Remembers a path, in case its pairs are only counted. Call it before add_path() can free it. */
extern void gj_note_distance_path(PlannerInfo *root, const CustomPath *path);

#endif
