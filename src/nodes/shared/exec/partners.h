/*
 * partners.h
 *		Evaluating a position that can fail only for the rows that PostgreSQL would evaluate it for.
 *
 * In ON a.tenant = b.tenant AND ST_DWithin(ST_Transform(a.g, 3857), ...), PostgreSQL transforms a
 *row only once it has a partner: a row of the other side with which it passes the earlier
 *conditions. A row without one matches nothing whatever its position, so the node need not look at
 *that either.
 *
 * An outer row's partner is looked for among the inner rows of the build. For an inner row's, the
 * outer rows are surveyed before the build: they are read into a store, and each process takes
 *those that it read from there when their turn comes.
 *
 * EXISTS and NOT EXISTS stop at an outer row's first match, so PostgreSQL comes to an inner row
 *only for an outer row that has matched none before it. Such a join is paced: the node keeps one
 *outer row of that kind at hand, as the partner of each inner row that it reads, and stops reading
 *if it runs out of them. An inner row that this partner does not guard is left unevaluated, as a
 *doubtful one.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_PARTNERS_H
#define GPUJOIN_NODES_SHARED_EXEC_PARTNERS_H

#include "nodes/shared/exec/store.h"

struct GjJoinState;

typedef struct GjPartners
{
	ExprState *row_guards;
	ExprState *pair_guards;
	ExprState *pacing;
	bool is_guarded[GJ_SIDE_COUNT]; /* by gj_has_partner() */
	GjStore
		surveyed; /* the outer rows that pass the row guards are usable, and the others excluded */

	/* The rest is for partners.c, and lies in the memory of the job. */
	int64 *own_rows; /* the handles of those that this process has surveyed, in their order */
	int64 own_count;
	int64 taken;
	bool has_pacer; /* the outer row in the scan tuple has matched no inner row so far */
	struct GjPartner *candidates[GJ_SIDE_COUNT]; /* a side's rows by group, once they are needed */
	int64 candidate_counts[GJ_SIDE_COUNT];
} GjPartners;

extern void gj_partners_init(struct GjJoinState *join_state);

/* With the build. */
extern void gj_partners_clear(GjPartners *partners);

/*
 * Reads this process's share of the outer rows, or only as far as the first that passes the guards
 * if any such row will do. Returns whether one passed.
 */
extern bool gj_survey_outer_rows(struct GjJoinState *join_state);

/* In a paced join, before each inner row is read. Returns false if no outer row needs another. */
extern bool gj_find_pacer(struct GjJoinState *join_state);

/* Then for that row in the scan tuple: whether it may be evaluated. */
extern bool gj_pace_inner_row(struct GjJoinState *join_state);

/* Puts the next outer row in the scan tuple, from the survey and then from the child. */
extern bool gj_fetch_outer_row(struct GjJoinState *join_state);

/*
 * For the row of a guarded side that is in the scan tuple, and whose codes have been found. It
 * overwrites the other side's part of the scan tuple, and resets the per-tuple memory.
 */
extern bool gj_has_partner(struct GjJoinState *join_state, GjSide which);

#endif
