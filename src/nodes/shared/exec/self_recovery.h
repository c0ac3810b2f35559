/*
 * self_recovery.h
 *		Finishing a self probe (self_join.h) by PostgreSQL's own plan if the engine fails in it.
 *
 * All processes share a self probe's batches, so none knows alone which outer rows are done.
 *
 * Pairs and counts are all or nothing. No process returns one before all have had their last batch.
 * If any fails, or cannot hold its matches, all drop theirs and read the outer child after all.
 *
 * A row's neighbours are returned by one process, which marks the stored row before it asks for its
 * next batch. After a failure, the last process to leave the probe defers every row that has no
 *mark.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SELF_RECOVERY_H
#define GPUJOIN_NODES_SHARED_EXEC_SELF_RECOVERY_H

struct GjJoinState;

/* What the processes of a nearest self probe share. GjSharedBuild's lock protects it. */
typedef struct GjSelfProgress
{
	int members;    /* processes that are taking batches */
	bool has_begun; /* one has had a batch, so the outer child must not be read */
	bool is_off;    /* one has gone to read the outer child, so no batch may be used */
	bool failed;
	bool is_over; /* all members have left */
} GjSelfProgress;

/* Asks for a self probe. Returns false, and sets the step, if this process has no part in it. */
extern bool gj_self_join_enter(struct GjJoinState *join_state, int64 k);

/*
 * Call with each batch of a self probe, and at its end, with a count of 0, or of -1 if the matches
 * cannot be held. Returns how many of the batch's rows the node may use, and advances the step.
 */
extern int64 gj_self_join_secure(struct GjJoinState *join_state, int64 count);

#endif
