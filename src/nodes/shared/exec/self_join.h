/*
 * self_join.h
 *		Reading a table once when it is on both sides, and letting its rows probe themselves.
 *
 * The outer child is not run, and an outer row's handle is that of the inner row which it is. All
 * participants share the batches of one probe, in which a left id is such a handle. Rows that this
 * does not settle are deferred, and come afterwards in ordinary blocks.
 *
 * The outer child is read after all if the build turns out not to suit, or if the engine declines.
 * Every participant decides that from the same facts.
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
	bool may_probe; /* the build was made for it, and no scan has used that yet */
	int64 deferred_count;

	/* The rest is for this folder. */
	int *columns;  /* of same_rows.h, or NULL */
	Datum *values; /* of an inner row, on their way to the outer columns */
	bool *nulls;
	int64 *deferred;
	int64 capacity;
	int64 taken;
} GjSelfJoin;

/* For a node that can take the matches of any outer row in any participant, after its begin. */
extern void gj_self_join_allow(struct GjJoinState *join_state);

/* Before each build. */
extern void gj_self_join_prepare(struct GjJoinState *join_state);

/*
 * After the build, at the start of a scan. If it returns true, gj_block_next() gives batches of the
 * probe. Pairs need a build with no odd row. The nearest get at least one for every usable row.
 */
extern bool gj_self_join_probe(struct GjJoinState *join_state, int64 k);

/* Takes note of a batch of that probe, or of its end. */
extern void gj_self_join_advance(struct GjJoinState *join_state, bool ended);

extern void gj_self_join_defer(GjSelfJoin *self, int64 handle);

/* Puts the next deferred row in the scan tuple, and returns its handle, or 0 after the last. */
extern int64 gj_self_join_fetch(struct GjJoinState *join_state);

/* Puts an inner row in the outer part of the scan tuple. */
extern void gj_self_join_load(struct GjJoinState *join_state, int64 handle);

#endif
