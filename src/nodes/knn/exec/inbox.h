/*
 * inbox.h
 *		Sorting the engine's neighbours by their outer rows.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_INBOX_H
#define GPUJOIN_NODES_KNN_EXEC_INBOX_H

#include "nodes/knn/exec/sorter.h"
#include "nodes/shared/exec/join_state.h"

/* Of one probe. Both arrays are by the block's row. */
typedef struct GjInbox
{
	GjJoinState *join_state;
	int64 asked;
	GjCandidate **stretches; /* where each row's candidates go, in order */
	int32 *counts;
	const GjNeighbor *next; /* what is left of the batch in hand */
	const GjNeighbor *end;
} GjInbox;

/* Puts all that are still to come in their stretches. */
extern void gj_inbox_collect(GjInbox *inbox);

/*
 * The same, but it stops at a row that comes with all the candidates that were asked for, together.
 * Those go to an array instead. Returns that row, or -1 at the end.
 */
extern int32 gj_inbox_next_whole(GjInbox *inbox, GjCandidate *candidates);

/*
 * For a self probe, whose batches others take too, and which has no stretches. Returns the handle
 * of the next such row, or 0 at the end. Any other row is deferred by whoever gets its nearest.
 */
extern int64 gj_inbox_next_of_self(GjInbox *inbox, GjCandidate *candidates);

#endif
