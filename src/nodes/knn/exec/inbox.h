/*
 * inbox.h
 *		Sorting the engine's neighbours by their outer rows.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_INBOX_H
#define GPUJOIN_NODES_KNN_EXEC_INBOX_H

#include "nodes/knn/exec/sorter.h"
#include "nodes/shared/exec/join_state.h"

/* The results of one probe. Both arrays are indexed by an outer row's index in the block. */
typedef struct GjInbox
{
	GjJoinState *join_state;
	int64 asked;             /* candidates for each row */
	GjCandidate **stretches; /* where each row's candidates go, nearest first */
	int32 *counts;
	const GjNeighbor *next; /* what is left of the batch in hand */
	const GjNeighbor *end;
} GjInbox;

/* Puts all the probe's remaining candidates in their rows' stretches. */
extern void gj_inbox_collect(GjInbox *inbox);

/*
 * Like gj_inbox_collect(), but stops at a whole row: one whose asked candidates all come together.
 * Those go to the given array instead. Returns that row's index, or -1 at the end of the probe.
 */
extern int32 gj_inbox_next_whole(GjInbox *inbox, GjCandidate *candidates);

/*
 * In a self probe, copies the next whole row's candidates and returns its handle, or 0 at the end.
 * Any other row may be split among processes, and the one that gets its nearest defers it.
 */
extern int64 gj_inbox_next_of_self(GjInbox *inbox, GjCandidate *candidates);

#endif
