/*
 * search.c
 *		Probing a block until each of its rows is settled.
 *
 * Rows that choose.c cannot settle are probed again for more candidates, a few at a time if need
 * be, so that rows times candidates stays within a fixed budget.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "executor/knn/search.h"

#define GROWTH 4

/* Under a group or a threshold, a huge k usually stands for "all", of which there are few. */
#define MOST_ASKED_AT_FIRST 256

/* Of a row in the current probe. */
typedef struct Tally
{
	int32 place; /* among the rows probed */
	int32 found;
} Tally;

static void *
reserve(GjSearch *search, GjScratch *scratch, size_t bytes)
{
	if (scratch->data == NULL || bytes > scratch->bytes)
	{
		scratch->bytes = Max(bytes, scratch->bytes + scratch->bytes / 2);
		scratch->data = scratch->data == NULL
							? MemoryContextAllocHuge(search->context, scratch->bytes)
							: repalloc_huge(scratch->data, scratch->bytes);
	}
	return scratch->data;
}

void
gj_search_init(GjSearch *search, GjMatcher *matcher)
{
	*search = (GjSearch){.context = CurrentMemoryContext};
	gj_chooser_init(&search->chooser, matcher);
}

static int64
usable_rows(const GjSearch *search)
{
	return search->chooser.matcher->inner.rows[GJ_ROW_USABLE];
}

bool
gj_search_start(GjSearch *search, int64 k)
{
	GjMatcher *matcher = search->chooser.matcher;

	gj_matcher_build(matcher);
	gj_chooser_reset(&search->chooser);
	k = search->chooser.k = Min(k, gj_inner_rows(matcher));

	search->asked = k + 2 + k / 16;
	if (matcher->plan.groups[GJ_INNER] != NIL || matcher->plan.options.bound_kind != GJ_BOUND_NONE)
		search->asked = Min(search->asked, MOST_ASKED_AT_FIRST);
	search->asked = Max(Min(search->asked, usable_rows(search)), 1);
	return k > 0;
}

static bool
settle(GjSearch *search, int32 index, GjCandidate *candidates, int64 count, bool complete)
{
	GjChooser *chooser = &search->chooser;
	int64 first = search->neighbor_count;

	CHECK_FOR_INTERRUPTS();
	search->neighbors =
		reserve(search, &search->neighbor_memory, (first + chooser->k) * sizeof(int64));
	count = gj_choose(chooser, &chooser->matcher->block.rows[index], candidates, count, complete,
					  search->neighbors + first);
	if (count < 0)
		return false;
	search->spans[index] = (GjSpan){first, count};
	search->neighbor_count += count;
	return true;
}

/* Probes the rows that were sent, and puts each one's candidates in order in a stretch of its own.
 */
static GjCandidate *
collect(GjSearch *search, const int32 *rows, int32 count, int64 asked)
{
	GjMatcher *matcher = search->chooser.matcher;
	GjCandidate *candidates =
		reserve(search, &search->candidates, count * asked * sizeof(GjCandidate));
	Tally *tallies = search->tallies.data;
	const char *batch;
	int64 batch_rows;

	for (int32 i = 0; i < count; i++)
		tallies[rows[i]] = (Tally){.place = i};
	gj_block_probe(matcher, asked);
	while ((batch_rows = gj_block_next(matcher, &batch)) > 0)
		for (int64 i = 0; i < batch_rows; i++)
		{
			const GjNeighbor *found = (const GjNeighbor *) batch + i;
			Tally *tally = &tallies[found->match.left_id];

			if (unlikely(found->rank < 1 || found->rank > asked))
				elog(ERROR, "the gpujoin engine sent a neighbour of rank " INT64_FORMAT,
					 (int64) found->rank);
			candidates[tally->place * asked + found->rank - 1] =
				(GjCandidate){found->match.right_id, found->match.distance};
			tally->found++;
		}
	return candidates;
}

/* Lists the rows that are left unsettled, which may overwrite those probed, and returns how many.
 */
static int32
probe(GjSearch *search, const int32 *rows, int32 count, int64 asked, int32 *unsettled)
{
	GjCandidate *candidates = collect(search, rows, count, asked);
	const Tally *tallies = search->tallies.data;
	int32 left = 0;

	for (int32 i = 0; i < count; i++)
	{
		int64 found = tallies[rows[i]].found;

		if (!settle(search, rows[i], candidates + i * asked, found,
					found < asked || asked >= usable_rows(search)))
			unsettled[left++] = rows[i];
	}
	return left;
}

static int32
probe_again(GjSearch *search, int32 *pending, int32 count, int64 asked)
{
	int32 at_once = (int32) Max(GJ_KNN_BLOCK_CANDIDATES / asked, 1);
	int32 left = 0;

	for (int32 first = 0; first < count; first += at_once)
	{
		int32 rows = Min(at_once, count - first);

		for (int32 i = 0; i < rows; i++)
			gj_block_send_again(search->chooser.matcher, pending[first + i]);
		left += probe(search, pending + first, rows, asked, pending + left);
	}
	search->reprobes += count;
	return left;
}

static void
settle_usable(GjSearch *search, int32 *pending, int32 count)
{
	int64 asked = search->asked;
	int32 left = probe(search, pending, count, asked, pending);

	/* The next block is likely to be as hard. A few odd rows must not shrink every block, though.
	 */
	if (count >= 64 && left > count / 4)
		search->asked = Min(2 * asked, usable_rows(search));
	while (left > 0)
	{
		asked = Min(GROWTH * asked, usable_rows(search));
		left = probe_again(search, pending, left, asked);
	}
}

bool
gj_search_next_block(GjSearch *search)
{
	GjMatcher *matcher = search->chooser.matcher;
	const GjBlock *block = &matcher->block;
	int64 per_row = Max(search->asked, search->chooser.k);
	int32 *pending;
	int32 usable = 0;

	if (!gj_block_fill(matcher, Max(GJ_KNN_BLOCK_CANDIDATES / per_row, 1)))
		return false;
	search->neighbor_count = 0;
	search->spans = reserve(search, &search->span_memory, block->count * sizeof(GjSpan));
	reserve(search, &search->tallies, block->count * sizeof(Tally));
	pending = reserve(search, &search->pending, block->count * sizeof(int32));

	for (int32 i = 0; i < block->count; i++)
	{
		if (block->rows[i].class == GJ_ROW_USABLE)
			pending[usable++] = i;
		else
			settle(search, i, NULL, 0, true);
	}
	if (usable > 0)
		settle_usable(search, pending, usable);
	return true;
}
