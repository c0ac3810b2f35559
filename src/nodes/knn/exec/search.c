/*
 * search.c
 *		Probing a block until each of its rows is settled.
 *
 * Rows that choose.c cannot settle are probed again for more candidates, a few at a time if need
 * be, so that rows times candidates stays within a fixed budget.
 *
 * A large block returns its rows early, as the engine sends them, and last those that it had to
 * piece together or probe again. A small one returns all in their order, while the engine probes
 * the next block. So does any block whose order the plan relies on.
 *
 * A self probe comes before any block, and returns early every row that it settles.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/exec/search.h"

#define GROWTH 4

/* Under a group or a threshold, a huge k usually stands for "all", of which there are few. */
#define MOST_ASKED_AT_FIRST 256

/* The first small blocks are for a LIMIT, which should not wait for rows that it does not need. */
#define ROWS_BEFORE_READING_AHEAD 2048

/* A block is large if its candidates outgrow the cache, and an early portion's never do. */
#define LARGE_BLOCK_CANDIDATES (256 * 1024)
#define EARLY_CANDIDATES 2048

/* In place of a row's count. */
#define RETURNED (-1)
#define UNSETTLED (-2)

static void *
reserve(GjSearch *search, GjScratch *scratch, size_t bytes)
{
	return gj_scratch_reserve(scratch, search->context, bytes);
}

void
gj_search_init(GjSearch *search, GjJoinState *join_state)
{
	*search = (GjSearch){.context = CurrentMemoryContext,
						 .keeps_order =
							 boolVal(gj_knn_option(&join_state->css.ss.ps, GJ_KNN_KEEPS_ORDER))};
	gj_chooser_init(&search->chooser, join_state);

	/* A filter may leave most rows unsettled, and blocks learn how many more to ask for. */
	if (!search->keeps_order && search->chooser.filters == NULL)
		gj_self_join_allow(join_state);
}

static int64
usable_rows(const GjSearch *search)
{
	return search->chooser.join_state->inner.rows[GJ_ROW_USABLE];
}

/* Enough that the k-th is seldom within the tolerance of them all, which is widest for float32. */
static int64
spare_candidates(const GjJoinState *join_state, int64 k)
{
	return (join_state->plan.options.distance_expr.arithmetic == GJ_ARITHMETIC_FLOAT32 ? 4 : 2) +
		   k / 16;
}

bool
gj_search_start(GjSearch *search, int64 k, bool k_is_fixed)
{
	GjJoinState *join_state = search->chooser.join_state;

	join_state->duplicates_kept = k_is_fixed && search->chooser.distance_decides ? k : 0;
	(void) gj_join_state_build(join_state);
	gj_chooser_reset(&search->chooser);
	k = search->chooser.k = Min(k, gj_inner_rows(join_state));
	search->portion.count = 0;
	search->unsettled_by_self = 0;
	search->returns_early = search->is_ahead = false;

	search->asked = search->chooser.engine_orders ? k : k + spare_candidates(join_state, k);
	if (join_state->plan.groups[GJ_INNER] != NIL ||
		join_state->plan.options.bound_kind != GJ_BOUND_NONE)
		search->asked = Min(search->asked, MOST_ASKED_AT_FIRST);
	search->asked = Max(Min(search->asked, usable_rows(search)), 1);
	if (gj_self_join_probe(join_state, search->asked))
		search->inbox = (GjInbox){join_state, search->asked};
	return k > 0;
}

static GjCandidate *
neighbors_of(const GjSearch *search, int32 row)
{
	return (GjCandidate *) search->neighbors.data + row * search->stride;
}

/* gj_choose(), for the candidates that a row got from the present probe. */
static int64
choose(GjSearch *search, int32 row, GjCandidate *candidates, int64 count)
{
	int64 asked = search->inbox.asked;

	CHECK_FOR_INTERRUPTS();
	return gj_choose(&search->chooser, &search->chooser.join_state->block.rows[row], candidates,
					 count, count < asked || asked >= usable_rows(search));
}

/* The row's count is of its candidates, and becomes that of its neighbours, or 0 if unsettled. */
static bool
settle(GjSearch *search, int32 row)
{
	GjCandidate *candidates = search->inbox.stretches[row];
	int64 count = search->inbox.counts[row];

	if (count == RETURNED)
		return true;
	if (count != UNSETTLED)
		count = choose(search, row, candidates, count);
	search->inbox.counts[row] = (int32) Max(count, 0);
	if (count > 0 && candidates != neighbors_of(search, row))
		memcpy(neighbors_of(search, row), candidates, count * sizeof(GjCandidate));
	return count >= 0;
}

/* Lists the rows left unsettled, which may overwrite those probed, and returns how many. */
static int32
finish_probe(GjSearch *search, const int32 *rows, int32 count, int32 *unsettled)
{
	int32 left = 0;

	gj_inbox_collect(&search->inbox);
	for (int32 i = 0; i < count; i++)
		if (!settle(search, rows[i]))
			unsettled[left++] = rows[i];
	return left;
}

static int32
probe_again(GjSearch *search, int32 *pending, int32 count)
{
	GjInbox *inbox = &search->inbox;
	int64 stride = Max(inbox->asked, search->chooser.k);
	int32 at_once = (int32) Min(Max(GJ_KNN_BLOCK_CANDIDATES / stride, 1), count);
	GjCandidate *candidates =
		reserve(search, &search->candidates, at_once * stride * sizeof(GjCandidate));
	int32 left = 0;

	gj_scratch_prefer_huge_pages(&search->candidates);
	for (int32 first = 0; first < count; first += at_once)
	{
		int32 rows = Min(at_once, count - first);

		for (int32 i = 0; i < rows; i++)
		{
			inbox->stretches[pending[first + i]] = candidates + i * stride;
			gj_block_send_again(inbox->join_state, pending[first + i]);
		}
		gj_block_probe(inbox->join_state, inbox->asked);
		left += finish_probe(search, pending + first, rows, pending + left);
	}
	search->reprobes += count;
	return left;
}

static void
settle_usable(GjSearch *search)
{
	int32 *pending = search->pending.data;
	int32 left = finish_probe(search, pending, search->usable, pending);

	/* The next block is likely to be as hard, but a few odd rows must not shrink every block. */
	if (search->usable >= 64 && left > search->usable / 4)
		search->asked = Min(2 * search->asked, usable_rows(search));
	while (left > 0)
	{
		search->inbox.asked = Min(GROWTH * search->inbox.asked, usable_rows(search));
		left = probe_again(search, pending, left);
	}
}

static int64
stride_of_next_block(const GjSearch *search)
{
	return Max(search->asked, search->chooser.k);
}

static bool
send_block(GjSearch *search)
{
	GjJoinState *join_state = search->chooser.join_state;
	int64 stride = stride_of_next_block(search);

	if (!gj_block_fill(join_state, Max(GJ_KNN_BLOCK_CANDIDATES / stride, 1),
					   stride * (int64) sizeof(GjCandidate)))
		return false;
	gj_block_probe(join_state, search->asked);
	return true;
}

/* A first probe puts a row's candidates where its neighbours belong, so few are ever copied. */
static void
begin_block(GjSearch *search)
{
	GjJoinState *join_state = search->chooser.join_state;
	size_t count = join_state->block.count;
	int32 *pending = reserve(search, &search->pending, count * sizeof(int32));
	GjInbox *inbox = &search->inbox;

	search->stride = stride_of_next_block(search);
	search->returns_early =
		!search->keeps_order && (int64) count * search->asked >= LARGE_BLOCK_CANDIDATES;
	reserve(search, &search->neighbors, count * search->stride * sizeof(GjCandidate));
	*inbox = (GjInbox){join_state, search->asked,
					   reserve(search, &search->stretches, count * sizeof(GjCandidate *)),
					   reserve(search, &search->counts, count * sizeof(int32))};

	search->usable = 0;
	for (int32 i = 0; i < join_state->block.count; i++)
	{
		inbox->stretches[i] = neighbors_of(search, i);
		inbox->counts[i] = 0;
		if (join_state->block.rows[i].class == GJ_ROW_USABLE)
			pending[search->usable++] = i;
		else if (join_state->block.rows[i].class == GJ_ROW_UNSUPPORTED)
			inbox->counts[i] = GJ_KNN_POSTPONED;
		else
			settle(search, i);
	}
}

/* Both find the next row that comes whole, and its count from gj_choose(), or return false. */
static inline bool
next_of_block(GjSearch *search, GjOuterRow *outer, GjCandidate *candidates, int32 *count)
{
	int32 row = gj_inbox_next_whole(&search->inbox, candidates);

	if (row < 0)
		return false;
	*outer = search->chooser.join_state->block.rows[row];
	*count = (int32) choose(search, row, candidates, search->inbox.asked);
	search->inbox.counts[row] = *count >= 0 ? RETURNED : UNSETTLED;
	return true;
}

static inline bool
next_of_self(GjSearch *search, GjOuterRow *outer, GjCandidate *candidates, int32 *count)
{
	GjJoinState *join_state = search->chooser.join_state;
	int64 handle = gj_inbox_next_of_self(&search->inbox, candidates);

	if (handle == 0)
		return false;
	CHECK_FOR_INTERRUPTS();

	/* No row is longer, so none has more tolerance. */
	*outer =
		(GjOuterRow){handle, GJ_ROW_USABLE, .length = join_state->inner.longest, .sure = INFINITY};
	*count = (int32) gj_choose(&search->chooser, outer, candidates, search->inbox.asked, false);
	if (*count < 0)
	{
		gj_self_join_defer(&join_state->self, handle);
		search->unsettled_by_self++;
		search->reprobes++;
	}
	return true;
}

/* Returns false if the engine has sent all. */
static bool
take_early_rows(GjSearch *search, bool of_self)
{
	int64 stride = of_self ? search->asked : search->stride;
	int64 most = Min(EARLY_CANDIDATES / stride + 1, GJ_KNN_EARLY_ROWS);
	GjCandidate *first = reserve(search, &search->candidates, most * stride * sizeof(GjCandidate));
	int32 taken = 0;

	while (taken < most)
	{
		GjOuterRow *row = &search->early_rows[taken];
		int32 *count = &search->early_counts[taken];

		if (!(of_self ? next_of_self(search, row, first + taken * stride, count)
					  : next_of_block(search, row, first + taken * stride, count)))
			break;
		taken += *count >= 0;
	}
	search->portion = (GjPortion){taken, search->early_rows, search->early_counts, first, stride};
	return taken > 0;
}

static void
finish_block(GjSearch *search)
{
	GjJoinState *join_state = search->chooser.join_state;
	const GjBlock *block = &join_state->block;

	settle_usable(search);
	search->portion = (GjPortion){block->count, block->rows, search->inbox.counts,
								  search->neighbors.data, search->stride};
	search->returns_early = search->is_ahead = false;
	if (block->rows_before + block->count >= ROWS_BEFORE_READING_AHEAD)
	{
		gj_block_set_aside(join_state);
		search->is_ahead = send_block(search);
	}
}

int32
gj_search_postponed_row(GjSearch *search, int32 row)
{
	return (int32) gj_choose(&search->chooser, &search->portion.rows[row],
							 neighbors_of(search, row), 0, true);
}

void
gj_search_release(GjSearch *search)
{
	GjScratch *all[] = {&search->counts, &search->neighbors, &search->candidates,
						&search->stretches, &search->pending};

	for (size_t i = 0; i < lengthof(all); i++)
	{
		if (all[i]->data != NULL)
			pfree(all[i]->data);
		*all[i] = (GjScratch){0};
	}
	search->portion.count = 0;
	gj_chooser_reset(&search->chooser);
}

/* If most of the deferred rows were unsettled, as many candidates again would be no use. */
static void
follow_self_probe(GjSearch *search)
{
	if (2 * search->unsettled_by_self > search->chooser.join_state->self.deferred_count)
		search->asked = Min(GROWTH * search->asked, usable_rows(search));
	search->unsettled_by_self = 0;
}

bool
gj_search_next_portion(GjSearch *search)
{
	if (search->chooser.join_state->self.step == GJ_SELF_PROBING && take_early_rows(search, true))
		return true;
	follow_self_probe(search);
	if (!search->returns_early)
	{
		if (!search->is_ahead && !send_block(search))
			return false;
		begin_block(search);
	}
	if (!search->returns_early || !take_early_rows(search, false))
		finish_block(search);
	return true;
}
