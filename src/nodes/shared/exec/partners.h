/*
 * partners.h
 *		Evaluating a position that can fail only for the rows for which PostgreSQL would.
 *
 * A row's partner is a row of the other side with which it passes the conditions that come before
 * the distance. A row without one matches nothing, so its position is never evaluated. To find the
 * partners of inner rows, outer rows are preread into a store before the build. A paced join reads
 * inner rows only while some outer row, the pacer, has no match yet. See ../errors/README.md.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_PARTNERS_H
#define GPUJOIN_NODES_SHARED_EXEC_PARTNERS_H

#include "nodes/shared/exec/groups.h"

struct GjJoinState;

typedef struct GjPartners
{
	ExprState *row_guards;
	ExprState *pair_guards;
	ExprState *pacing;
	bool is_guarded[GJ_SIDE_COUNT]; /* the side's rows must pass gj_has_partner() */
	GjStore preread;                /* outer rows: usable if they pass row_guards, else excluded */

	/* This process's progress. The arrays are in the join state's job_context. */
	int64 *own_rows; /* handles of the rows that this process has preread, in order */
	int64 own_count;
	int64 taken;    /* how many of own_rows have been fetched again */
	bool has_pacer; /* the outer row in the scan tuple has matched no inner row so far */
	GjGroupedRows candidates[GJ_SIDE_COUNT]; /* a side's rows, once they are needed */
} GjPartners;

extern void gj_partners_init(struct GjJoinState *join_state);
extern void gj_partners_clear(GjPartners *partners);

/*
 * Prereads this process's outer rows; with no pair guards, only up to the first that passes the row
 * guards. Returns whether any passed.
 */
extern bool gj_preread_outer_rows(struct GjJoinState *join_state);

/* In a paced join, before each inner row is read. Returns false if no outer row needs another. */
extern bool gj_find_pacer(struct GjJoinState *join_state);

/* Whether the inner row in the scan tuple passes the pair guards with the current pacer. */
extern bool gj_pace_inner_row(struct GjJoinState *join_state);

/* Puts the next outer row in the scan tuple: the preread ones first, then the child's. */
extern bool gj_fetch_outer_row(struct GjJoinState *join_state);

/*
 * Whether the row of side which in the scan tuple has a partner. Call gj_side_find_codes() first.
 * Overwrites the other side's part of the scan tuple, and resets the per-tuple memory.
 */
extern bool gj_has_partner(struct GjJoinState *join_state, GjSide which);

#endif
