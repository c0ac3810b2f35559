/*
 * choice.h
 *		Timing PostgreSQL's own plan on the outer rows, and deciding when the engine should take
 *		over.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_CHOICE_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_CHOICE_H

#include "nodes/shared/exec/join_state.h"

/* The native plan is timed on a stretch of rows, and then left alone for a longer one. */
typedef struct GjTrial
{
	int64 untimed_rows; /* that the native plan gets before gj_engine_pays() is asked again */
	bool is_timing;
	double seconds; /* of the timed stretch so far, to which the caller adds */
	int64 results;  /* that the native plan has given, which the caller counts */
	GjNativeReason reason;

	/* The rest is for choice.c. */
	int64 rows;         /* of the timed stretch */
	bool has_begun;     /* the native plan has had a row, and so has paid for its start */
	bool is_warm;       /* and has finished that row */
	double spent;       /* in the native plan, in all */
	double long_enough; /* for a timed stretch; 0 until it is needed */
} GjTrial;

/*
 * Call before each outer row for the native plan, once untimed_rows is used up. It may read outer
 * rows ahead. If it returns false, the row is the native plan's.
 */
extern bool gj_engine_pays(GjTrial *choice, GjJoinState *join_state);

/* Whether it is worth watching every row of the native plan, and not only the timed ones. */
extern bool gj_any_row_may_be_slow(const GjTrial *choice, const GjJoinState *join_state);

/*
 * gj_engine_pays() while the native plan is at a row that has had so many seconds, and no result.
 * If it returns true, that row is the engine's too.
 */
extern bool gj_engine_pays_in_row(GjTrial *choice, GjJoinState *join_state, double row);

/* Call when the engine gives way. */
extern void gj_choice_resume(GjTrial *choice, GjNativeReason reason);

/*
 * Call at a rescan. Returns true if a build that is kept should serve the new outer rows at once.
 */
extern bool gj_kept_build_pays(GjTrial *choice, GjJoinState *join_state);

#endif
