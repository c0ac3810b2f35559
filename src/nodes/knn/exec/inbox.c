/*
 * inbox.c
 *		Going through a probe's batches, whose rows come in the order of the engine's index.
 */
#include "postgres.h"

#include "nodes/knn/exec/inbox.h"

#define PREFETCH_NEIGHBORS 48
#define PREFETCH_ROWS 8

/* How far ahead to prefetch in a batch. The processor's own prefetching stops at each page. */
#define PREFETCH_BATCH 256

static inline bool
has_more(GjInbox *inbox)
{
	const char *batch = NULL;
	int64 count;

	if (likely(inbox->next < inbox->end))
		return true;
	if ((count = gj_block_next(inbox->join_state, &batch)) == 0)
		return false;
	inbox->next = (const GjNeighbor *) batch;
	inbox->end = inbox->next + count;
	return true;
}

static inline void
put_by_rank(const GjInbox *inbox, const GjNeighbor *found, GjCandidate *candidates)
{
	if (unlikely(found->rank < 1 || found->rank > inbox->asked))
		elog(ERROR, "the gpujoin engine sent a neighbour of rank " INT64_FORMAT,
			 (int64) found->rank);
	candidates[found->rank - 1] = (GjCandidate){found->match.right_id, found->match.distance};
}

static inline void
put_next_in_stretch(GjInbox *inbox)
{
	const GjNeighbor *found = inbox->next++;
	GjCandidate **stretches = inbox->stretches;

	Assert(found->match.left_id >= 0 && found->match.left_id < inbox->join_state->block.count);
	if (inbox->end - found > 2 * PREFETCH_NEIGHBORS)
	{
		const GjNeighbor *soon = found + PREFETCH_NEIGHBORS;

		__builtin_prefetch(&stretches[soon[PREFETCH_NEIGHBORS].match.left_id]);
		__builtin_prefetch(stretches[soon->match.left_id] + soon->rank - 1, 1);
	}
	put_by_rank(inbox, found, stretches[found->match.left_id]);
	inbox->counts[found->match.left_id]++;
}

void
gj_inbox_collect(GjInbox *inbox)
{
	while (has_more(inbox))
		put_next_in_stretch(inbox);
}

/* If the batch's next inbox->asked results are all of one outer row, copies them and says so. */
static inline bool
copy_whole_row(const GjInbox *inbox, GjCandidate *candidates)
{
	const GjNeighbor *found = inbox->next;
	int64 asked = inbox->asked;

	if (inbox->end - found < asked || found[asked - 1].match.left_id != found->match.left_id)
		return false;
	for (int64 i = 0; i < asked; i++)
	{
		if (found[i].match.left_id != found->match.left_id)
			return false;
		put_by_rank(inbox, &found[i], candidates);
		__builtin_prefetch(&found[Min(i + PREFETCH_BATCH, inbox->end - found)]);
	}
	return true;
}

int32
gj_inbox_next_whole(GjInbox *inbox, GjCandidate *candidates)
{
	for (; has_more(inbox); put_next_in_stretch(inbox))
	{
		const GjNeighbor *first = inbox->next;
		int64 ahead = PREFETCH_ROWS * inbox->asked;

		if (!copy_whole_row(inbox, candidates))
			continue;
		if (inbox->end - first > ahead)
		{
			__builtin_prefetch(&inbox->join_state->block.rows[first[ahead].match.left_id]);
			__builtin_prefetch(&inbox->counts[first[ahead].match.left_id], 1);
		}
		inbox->next += inbox->asked;
		return (int32) first->match.left_id;
	}
	return -1;
}

/* Notes that this process answers for the row of the next neighbour. See self_recovery.h. */
static inline void
mark_row(const GjInbox *inbox)
{
	GjStore *store = &inbox->join_state->sides[GJ_INNER].store;
	int64 ahead = PREFETCH_ROWS * inbox->asked;

	if (!inbox->join_state->fallback.exists)
		return;
	if (inbox->end - inbox->next > ahead)
		gj_store_prefetch(store, inbox->next[ahead].match.left_id);
	gj_store_mark(store, inbox->next->match.left_id);
}

int64
gj_inbox_next_of_self(GjInbox *inbox, GjCandidate *candidates)
{
	for (; has_more(inbox); inbox->next++)
	{
		int64 handle = inbox->next->match.left_id;

		if (copy_whole_row(inbox, candidates))
		{
			mark_row(inbox);
			inbox->next += inbox->asked;
			return handle;
		}
		if (inbox->next->rank == 1)
		{
			mark_row(inbox);
			gj_self_join_defer(&inbox->join_state->self, handle);
		}
	}
	return 0;
}
