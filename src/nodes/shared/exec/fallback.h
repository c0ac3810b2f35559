/*
 * fallback.h
 *		Leaving the engine in mid-join, with no row lost or repeated.
 *
 * A node that has PostgreSQL's own plan at hand is *stopped* when the engine fails or proves
 * slower. Its probe then ends early. The node gives back each outer row of which it has returned
 * nothing, and calls gj_join_state_finish() as at its end. src/nodes/adaptive/ takes it from
 * there. So that no outer row is half done, a join that returns pairs holds all of a probe's
 * matches first.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_FALLBACK_H
#define GPUJOIN_NODES_SHARED_EXEC_FALLBACK_H

#include "storage/barrier.h"

#include "nodes/shared/exec/row_queue.h"

struct GjJoinState;

/* Why outer rows go through PostgreSQL's plan. EXPLAIN shows the last in this list that applied. */
typedef enum GjNativeReason
{
	GJ_NATIVE_NONE,
	GJ_NATIVE_TRIAL,
	GJ_NATIVE_FEW_ROWS,
	GJ_NATIVE_FIRST_ROWS,
	GJ_NATIVE_FASTER,
	GJ_NATIVE_MANY_MATCHES,
	GJ_NATIVE_STRAY_ROWS,
	GJ_NATIVE_DEBUG,

	/* After one of these, the node never asks the engine again. */
	GJ_NATIVE_NO_BUILD,
	GJ_NATIVE_STRAY_BUILD,
	GJ_NATIVE_REFUSED
} GjNativeReason;

/* How the processes of a parallel join agree on whether a step has succeeded in all of them. */
typedef struct GjVote
{
	Barrier barrier;
	volatile bool failed;
} GjVote;

typedef struct GjFallback
{
	bool exists;           /* else the node is forced, and none of the rest applies */
	bool is_forced;        /* by gpujoin.force, unless the native plan searches a gpujoin index */
	bool is_soft;          /* a failure of the engine is no error */
	bool starts_in_engine; /* in every process, so none has given an outer row to the native plan */
	GjNativeReason stop;   /* why the node is stopped, or GJ_NATIVE_NONE */
	int64 diverted;        /* rows given back that must go through the native plan at once */
	GjRowQueue queue;

	/* The node sets these when it begins. */
	bool is_all_or_nothing; /* the engine joins all the outer rows, or none */
	bool diverts_strays; /* unsupported outer rows may go to the native plan, out of their order */
	bool holds_matches;  /* it returns several rows for an outer row, as the matches come */
	bool drops_matches;  /* it tests conditions that the engine does not apply */

	/* Seconds for an outer row each way, as last measured or else as forecast. */
	double native_row;
	double engine_row;

	/* The rest is for fallback.c. */
	int64 blocks;         /* begun since the build */
	double block_seconds; /* that the block has cost in the engine, and in dropped matches */
	char *held;
	size_t held_capacity;
} GjFallback;

/* Whether the node must stop using the engine. This also notices that the job has failed. */
extern bool gj_is_stopped(struct GjJoinState *join_state);

extern void gj_stop(struct GjJoinState *join_state, GjNativeReason reason);

/* Gives back the outer row in the scan tuple, of a node that is stopped. */
extern void gj_give_back_row(struct GjJoinState *join_state);

/* Whether the native plan should get the outer rows that the engine cannot hold. */
extern bool gj_strays_are_diverted(const struct GjJoinState *join_state);

/* Hands the outer row in the scan tuple to the native plan, after which the node goes on. */
extern void gj_divert_row(struct GjJoinState *join_state);

/* Gives back the outer rows that a stopped node has read, but has not put in a block yet. */
extern void gj_give_back_unblocked_rows(struct GjJoinState *join_state);

/* Call before each block. Weighs the last one, and returns false if the node is to give way. */
extern bool gj_may_fill_block(struct GjJoinState *join_state);

/* gj_client_next() for a node with a fallback. Returns 0 as soon as the node is stopped. */
extern int64 gj_fallback_next(struct GjJoinState *join_state, const char **rows);

/* Forgets the held matches, which the caller frees with the job's memory context. */
extern void gj_fallback_release(GjFallback *fallback);

/*
 * A process enters the vote before the step, unless that is over already, and casts it afterwards.
 * Casting waits for the others, so no row may be returned in between. It returns true in just one.
 */
extern void gj_vote_init(GjVote *vote);
extern bool gj_vote_enter(GjVote *vote);
extern bool gj_vote_cast(GjVote *vote, bool succeeded);

/* Leaves the vote without waiting, for a process that has had no part in the step. */
extern void gj_vote_abstain(GjVote *vote);

#endif
