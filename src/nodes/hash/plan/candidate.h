/*
 * candidate.h
 *		A join on equal keys, with its conditions sorted out, and whether it is worth taking.
 */
#ifndef GPUJOIN_NODES_HASH_PLAN_CANDIDATE_H
#define GPUJOIN_NODES_HASH_PLAN_CANDIDATE_H

#include "nodes/hash/plan/keys.h"
#include "nodes/shared/plan/orientation.h"

typedef struct GjHashCandidate
{
	GjOrientation orientation;
	GjOrientation native; /* the same, but with no filter postponed */
	GjMatchPlan match;
	GjHashKeys keys;
	List *filters;     /* conditions on an outer join's result, without RestrictInfo */
	double fused_rows; /* the rows of partial aggregates that come instead of pairs, or 0 */

	double pairs;        /* that the engine returns */
	double stored_bytes; /* of an inner row, or 0 if its id should hold it */
	GjMatchTime time;
	GjForecast forecast;
	int workers;
} GjHashCandidate;

/* Fills in the candidate's pairs, stored_bytes, time, forecast and workers. */
extern void gj_estimate_hash_join(GjHashCandidate *candidate);

/* Whether the inner rows are expected to stay in memory, without spilling. */
extern bool gj_hash_inner_fits(const GjHashCandidate *candidate, bool shared);

/*
 * Whether the node should clearly beat PostgreSQL's own hash join. It explains its choice, and
 * scales candidate->time so that the two compare in the planner's costs as they do in seconds.
 */
extern bool gj_hash_join_pays(GjHashCandidate *candidate);

/* Remembers a legal join, since fused aggregates may pay even where returning pairs does not. */
extern void gj_note_hash_candidate(const GjHashCandidate *candidate);

#endif
