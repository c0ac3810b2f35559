/*
 * self_join.h
 *		Reading a table once when it is on both sides, and letting its rows probe themselves.
 *
 *	OFF      -> PROBING   gj_self_join_probe(); all processes share one probe's batches
 *	PROBING  -> DEFERRED  the batches end; rows that are not settled follow in ordinary blocks
 *	PROBING  -> OFF       the engine declines, so the outer child is read after all
 *
 * Unless the step is OFF, an outer row's handle, and a match's left id, is an inner row's handle.
 * Every process chooses from the same facts, so none waits for another, only for the engine.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SELF_JOIN_H
#define GPUJOIN_NODES_SHARED_EXEC_SELF_JOIN_H

struct GjJoinState;

typedef enum GjSelfStep
{
	GJ_SELF_OFF, /* outer rows come from the child */
	GJ_SELF_PROBING,
	GJ_SELF_DEFERRED
} GjSelfStep;

typedef struct GjSelfJoin
{
	GjSelfStep step;
	bool may_probe; /* the build allows a self probe, and no scan has run one yet */
	int64 deferred_count;

	/* Only the files of this folder use the fields below. */
	int *columns;  /* the inner column for each outer one; NULL if the sides differ */
	Datum *values; /* of an inner row, on their way to the outer columns */
	bool *nulls;
	int64 *deferred;
	int64 capacity;
	int64 taken;
} GjSelfJoin;

/* Call after gj_join_state_begin() if any process may handle the matches of any outer row. */
extern void gj_self_join_allow(struct GjJoinState *join_state);

/* Before each build, decides from the job's spec whether a self probe is possible. */
extern void gj_self_join_prepare(struct GjJoinState *join_state);

/*
 * After the build, starts a self probe if the rows suit one, and returns whether it did. Then
 * gj_block_next() gives its batches. In a nearest job, every usable row gets at least one match.
 */
extern bool gj_self_join_probe(struct GjJoinState *join_state, int64 k);

/* Notes that a batch of the self probe has come or, if ended, that there are no more. */
extern void gj_self_join_advance(struct GjJoinState *join_state, bool ended);

/* Queues an inner row to be an outer row of a block after the self probe. */
extern void gj_self_join_defer(GjSelfJoin *self, int64 handle);

/* Puts the next deferred row in the scan tuple, and returns its handle, or 0 after the last. */
extern int64 gj_self_join_fetch(struct GjJoinState *join_state);

/* Puts an inner row in the outer part of the scan tuple. */
extern void gj_self_join_load(struct GjJoinState *join_state, int64 handle);

#endif
