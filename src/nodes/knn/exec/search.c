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
#include "utils/memutils.h"

#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/exec/search.h"
#include "support/ensure.h"
#include "support/huge_pages.h"

/* An unsettled row is probed again for this many times as many candidates. */
#define GROWTH 4

/* How many candidates and neighbours a block may have, unless one row needs more. */
#define BLOCK_CANDIDATES ((int64) 2 << 20)

/* Under a group or a threshold, a huge k usually stands for "all", of which there are few. */
#define MOST_ASKED_AT_FIRST 256

/* The first small blocks are for a LIMIT, which should not wait for rows that it does not need. */
#define ROWS_BEFORE_READING_AHEAD 2048

/* A block is large if its candidates outgrow the cache, and an early portion's never do. */
#define LARGE_BLOCK_CANDIDATES (256 * 1024)
#define EARLY_CANDIDATES 2048

/* These stand in inbox.counts for a row that was returned early, or that needs another probe. */
#define RETURNED (-1)
#define UNSETTLED (-2)

/* Makes a scratch array at least so large, and returns it. Its contents may be lost. */
static void *
reserve(GjSearch *search, GjScratch *scratch, size_t bytes)
{
	if (scratch->data == NULL || bytes > scratch->bytes)
	{
		scratch->bytes = Max(bytes, scratch->bytes + scratch->bytes / 2);
		if (scratch->data != NULL)
			pfree(scratch->data);
		scratch->data = MemoryContextAllocHuge(search->context, scratch->bytes);
		gj_prefer_huge_pages(scratch->data, scratch->bytes);
	}
	return scratch->data;
}

void
gj_search_init(GjSearch *search, GjJoinState *join_state)
{
	*search = (GjSearch){.context = CurrentMemoryContext,
						 .keeps_order =
							 boolVal(gj_knn_option(&join_state->css.ss.ps, GJ_KNN_KEEPS_ORDER))};
	search->long_row_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin long rows", ALLOCSET_SMALL_SIZES);
	gj_chooser_init(&search->chooser, join_state);

	/* A filter may leave most rows unsettled, and blocks learn how many more to ask for. */
	if (!search->keeps_order && search->chooser.filters == NULL &&
		!gj_chooser_is_uneven(&search->chooser))
		gj_self_join_allow(join_state);
}

static int64
usable_rows(const GjSearch *search)
{
	return search->chooser.join_state->inner.rows[GJ_ROW_USABLE];
}

static bool
is_abandoned(const GjSearch *search)
{
	return search->chooser.join_state->block.is_abandoned;
}

/* How many more than k to ask for, so that the last is seldom within the k-th's tolerance. */
static int64
spare_candidates(const GjJoinState *join_state, int64 k)
{
	/* Each further shape costs the engine about as much as the first. */
	if (gj_join_state_shape_slack(join_state, &(GjOuterRow){0}) > 0)
		return 1 + k / 16;
	return (join_state->plan.options.distance_expr.arithmetic == GJ_ARITHMETIC_FLOAT32 ? 4 : 2) +
		   k / 16;
}

bool
gj_search_start(GjSearch *search, int64 k, bool k_is_fixed)
{
	GjJoinState *join_state = search->chooser.join_state;

	Assert(k >= 1);
	join_state->duplicates_kept = k_is_fixed && search->chooser.distance_decides ? k : 0;
	if (!gj_join_state_build(join_state))
		return false;
	gj_chooser_reset(&search->chooser, k);
	search->overall_pairs = k;
	k = search->chooser.k = Min(k, gj_inner_rows(join_state));
	search->portion.count = 0;
	search->unsettled_by_self = 0;
	search->returns_early = search->is_ahead = false;

	search->asked = search->chooser.engine_orders &&
							gj_join_state_shape_slack(join_state, &(GjOuterRow){0}) == 0
						? k
						: k + spare_candidates(join_state, k);
	if (join_state->plan.groups[GJ_INNER] != NIL || join_state->plan.bands[GJ_INNER] != NULL ||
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

/*
 * Keeps more neighbours than a row's place in the block holds. Returns what to note as its count.
 */
static int32
keep_long_row(GjSearch *search, int32 row, int64 count)
{
	GjCandidate **long_rows = search->long_rows.data;

	GJ_ENSURE(gj_chooser_is_uneven(&search->chooser));
	if (search->long_row_neighbors + count > BLOCK_CANDIDATES)
		return GJ_KNN_POSTPONED;
	search->long_row_neighbors += count;
	long_rows[row] = MemoryContextAlloc(search->long_row_context, count * sizeof(GjCandidate));
	memcpy(long_rows[row], search->chooser.chosen, count * sizeof(GjCandidate));
	return (int32) count;
}

/* Chooses a row's neighbours from its candidates. Returns false if it needs another probe. */
static bool
settle(GjSearch *search, int32 row)
{
	GjCandidate *candidates = search->inbox.stretches[row];
	int64 count = search->inbox.counts[row];

	if (count == RETURNED)
		return true;
	if (count != UNSETTLED)
		count = choose(search, row, candidates, count);
	search->inbox.counts[row] =
		count > search->stride ? keep_long_row(search, row, count) : (int32) Max(count, 0);
	if (count > 0 && count <= search->stride && search->chooser.chosen != neighbors_of(search, row))
		memcpy(neighbors_of(search, row), search->chooser.chosen, count * sizeof(GjCandidate));
	return count >= 0;
}

/*
 * Settles the probed rows, and lists the others in unsettled, which may be the same array as rows.
 * Returns how many those are.
 */
static int32
finish_probe(GjSearch *search, const int32 *rows, int32 count, int32 *unsettled)
{
	int32 left = 0;

	gj_inbox_collect(&search->inbox);
	for (int32 i = 0; i < count && !is_abandoned(search); i++)
		if (!settle(search, rows[i]))
			unsettled[left++] = rows[i];
	return left;
}

/* The room that gj_choose() needs for a row with so many candidates. */
static int64
stride_for(const GjSearch *search, int64 asked)
{
	return gj_chooser_is_uneven(&search->chooser) ? asked : Max(asked, search->chooser.k);
}

static int32
probe_again(GjSearch *search, int32 *pending, int32 count)
{
	GjInbox *inbox = &search->inbox;
	int64 stride = stride_for(search, inbox->asked);
	int32 at_once = (int32) Min(Max(BLOCK_CANDIDATES / stride, 1), count);
	GjCandidate *candidates =
		reserve(search, &search->candidates, at_once * stride * sizeof(GjCandidate));
	int32 left = 0;

	for (int32 first = 0; first < count && !is_abandoned(search); first += at_once)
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

/*
 * Once r outer rows have narrowed the radius to n pairs, a further row has about n / r within it.
 */
static void
follow_cutoff(GjSearch *search)
{
	const GjBlock *block = &search->chooser.join_state->block;
	int64 expected = search->overall_pairs / Max(block->rows_before + block->count, 1);

	if (isfinite(search->chooser.cutoff.radius))
		search->asked = Max(Min(search->asked, 3 + 2 * expected), 1);
}

static void
settle_usable(GjSearch *search)
{
	int32 *pending = search->pending.data;
	int32 left = finish_probe(search, pending, search->usable, pending);

	/* The next block is likely to be as hard, but a few hard rows must not shrink every block. */
	if (search->usable >= 64 && left > search->usable / 4)
		search->asked = Min(2 * search->asked, usable_rows(search));
	while (left > 0 && !is_abandoned(search))
	{
		Assert(search->inbox.asked < usable_rows(search));
		search->inbox.asked = Min(GROWTH * search->inbox.asked, usable_rows(search));
		left = probe_again(search, pending, left);
	}
	follow_cutoff(search);
}

static int64
stride_of_next_block(const GjSearch *search)
{
	return stride_for(search, search->asked);
}

static bool
send_block(GjSearch *search)
{
	GjJoinState *join_state = search->chooser.join_state;
	int64 stride = stride_of_next_block(search);

	if (!gj_block_fill(join_state, Max(BLOCK_CANDIDATES / stride, 1),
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
	search->returns_early = !search->keeps_order && !gj_chooser_is_uneven(&search->chooser) &&
							(int64) count * search->asked >= LARGE_BLOCK_CANDIDATES;
	reserve(search, &search->neighbors, count * search->stride * sizeof(GjCandidate));
	*inbox = (GjInbox){join_state, search->asked,
					   reserve(search, &search->stretches, count * sizeof(GjCandidate *)),
					   reserve(search, &search->counts, count * sizeof(int32))};

	if (gj_chooser_is_uneven(&search->chooser))
		reserve(search, &search->long_rows, count * sizeof(GjCandidate *));
	MemoryContextReset(search->long_row_context);
	search->long_row_neighbors = 0;

	search->usable = 0;
	for (int32 i = 0; i < join_state->block.count; i++)
	{
		inbox->stretches[i] = neighbors_of(search, i);
		inbox->counts[i] = 0;
		if (join_state->block.rows[i].class == GJ_ROW_USABLE)
			pending[search->usable++] = i;
		else if (join_state->block.rows[i].class == GJ_ROW_UNSUPPORTED || search->chooser.with_ties)
			inbox->counts[i] = GJ_KNN_POSTPONED;
		else
			settle(search, i);
	}
}

/* Chooses for the block's next whole row (inbox.h), or returns false at the end of the probe. */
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

/* Chooses for a self probe's next whole row, or returns false. An unsettled row is deferred. */
static inline bool
next_of_self(GjSearch *search, GjOuterRow *outer, GjCandidate *candidates, int32 *count)
{
	GjJoinState *join_state = search->chooser.join_state;
	int64 handle = gj_inbox_next_of_self(&search->inbox, candidates);

	if (handle == 0)
		return false;
	CHECK_FOR_INTERRUPTS();

	/* The row's own length is not known. The longest row's gives a tolerance that covers it. */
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

/* Makes a portion of rows that are settled as they come. Returns false once the probe is over. */
static bool
take_early_rows(GjSearch *search, bool of_self)
{
	int64 stride = of_self ? search->asked : search->stride;

	/* One row at a time spreads the waits for memory over the query's work on the rows before. */
	int64 most = of_self && !search->loads_neighbors
					 ? 1
					 : Min(EARLY_CANDIDATES / stride + 1, GJ_KNN_EARLY_ROWS);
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

/* Gives back the rows of an abandoned block that have not been returned early. */
static void
give_back_block(GjSearch *search)
{
	GjJoinState *join_state = search->chooser.join_state;

	for (int32 row = 0; row < join_state->block.count; row++)
		if (search->inbox.counts[row] != RETURNED)
		{
			ResetExprContext(join_state->css.ss.ps.ps_ExprContext);
			gj_join_state_load(join_state, GJ_OUTER, join_state->block.rows[row].handle);
			gj_give_back_row(join_state);
		}
	search->portion.count = 0;
}

static void
finish_block(GjSearch *search)
{
	GjJoinState *join_state = search->chooser.join_state;
	const GjBlock *block = &join_state->block;

	settle_usable(search);
	search->portion = (GjPortion){block->count,           block->rows,    search->inbox.counts,
								  search->neighbors.data, search->stride, search->long_rows.data};
	search->returns_early = search->is_ahead = false;
	if (block->is_abandoned)
		give_back_block(search);
	else if (block->rows_before + block->count >= ROWS_BEFORE_READING_AHEAD)
	{
		gj_block_set_aside(join_state);
		search->is_ahead = send_block(search);
	}
}

int32
gj_search_postponed_row(GjSearch *search, int32 row, const GjCandidate **neighbors)
{
	const GjOuterRow *outer = &search->portion.rows[row];
	int64 count;

	Assert(search->portion.counts[row] == GJ_KNN_POSTPONED);
	count = outer->class == GJ_ROW_USABLE
				? gj_choose_from_all(&search->chooser, outer)
				: gj_choose(&search->chooser, outer, neighbors_of(search, row), 0, true);
	*neighbors = search->chooser.chosen;
	return (int32) count;
}

void
gj_search_release(GjSearch *search)
{
	GjScratch *all[] = {&search->counts,    &search->neighbors, &search->candidates,
						&search->stretches, &search->pending,   &search->long_rows};

	for (size_t i = 0; i < lengthof(all); i++)
	{
		if (all[i]->data != NULL)
			pfree(all[i]->data);
		*all[i] = (GjScratch){0};
	}
	search->portion.count = 0;
	MemoryContextReset(search->long_row_context);
	gj_chooser_reset(&search->chooser, 0);
}

/* Asks for more candidates in blocks, if most rows that a self probe deferred had too few. */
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
		search->portion.count = 0;
		if (!search->is_ahead && !send_block(search))
			return false;
		begin_block(search);
	}
	if (!search->returns_early || !take_early_rows(search, false))
		finish_block(search);
	return search->portion.count > 0;
}
