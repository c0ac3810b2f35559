/*
 * search.c
 *		Probing a block until each of its rows is settled.
 *
 * Rows that choose.c cannot settle are probed again for more candidates, a few at a time if need
 * be, so that rows times candidates stays within a fixed budget. A first probe puts a row's
 * candidates where its neighbours belong, so most rows are never copied.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "executor/knn/search.h"

#define GROWTH 4
#define PREFETCH_NEIGHBORS 48
#define HUGE_PAGE_BYTES ((size_t) 2 << 20)

/* Under a group or a threshold, a huge k usually stands for "all", of which there are few. */
#define MOST_ASKED_AT_FIRST 256

/* An array of candidates is often used only once, and written all over, so faults are dear. */
static void
prefer_huge_pages(char *memory, size_t bytes)
{
	char *first = (char *) TYPEALIGN(HUGE_PAGE_BYTES, memory);
	char *end = (char *) TYPEALIGN_DOWN(HUGE_PAGE_BYTES, memory + bytes);

	if (first < end)
		madvise(first, end - first, MADV_HUGEPAGE);
}

/* The contents are not kept. */
static void *
reserve(GjSearch *search, GjScratch *scratch, size_t bytes)
{
	if (scratch->data == NULL || bytes > scratch->bytes)
	{
		scratch->bytes = Max(bytes, scratch->bytes + scratch->bytes / 2);
		if (scratch->data != NULL)
			pfree(scratch->data);
		scratch->data = MemoryContextAllocHuge(search->context, scratch->bytes);
		prefer_huge_pages(scratch->data, scratch->bytes);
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
gj_search_start(GjSearch *search, int64 k, bool k_is_fixed)
{
	GjMatcher *matcher = search->chooser.matcher;

	matcher->crowd_k = k_is_fixed && search->chooser.distance_decides ? k : 0;
	gj_matcher_build(matcher);
	gj_chooser_reset(&search->chooser);
	k = search->chooser.k = Min(k, gj_inner_rows(matcher));

	search->asked = search->chooser.engine_orders ? k : k + 2 + k / 16;
	if (matcher->plan.groups[GJ_INNER] != NIL || matcher->plan.options.bound_kind != GJ_BOUND_NONE)
		search->asked = Min(search->asked, MOST_ASKED_AT_FIRST);
	search->asked = Max(Min(search->asked, usable_rows(search)), 1);
	return k > 0;
}

static GjCandidate *
neighbors_of(const GjSearch *search, int32 row)
{
	return search->neighbors + row * search->stride;
}

/* The row's count is of its candidates, and becomes that of its neighbours, or 0 if unsettled. */
static bool
settle(GjSearch *search, int32 row, GjCandidate *candidates, bool complete)
{
	GjChooser *chooser = &search->chooser;
	int64 count;

	CHECK_FOR_INTERRUPTS();
	count = gj_choose(chooser, &chooser->matcher->block.rows[row], candidates, search->counts[row],
					  complete);
	search->counts[row] = (int32) Max(count, 0);
	if (count > 0 && candidates != neighbors_of(search, row))
		memcpy(neighbors_of(search, row), candidates, count * sizeof(GjCandidate));
	return count >= 0;
}

/* Probes the rows that were sent, and puts each one's candidates in order in its stretch. */
static void
collect(GjSearch *search, int64 asked)
{
	GjMatcher *matcher = search->chooser.matcher;
	GjCandidate **stretches = search->stretches.data;
	int32 *counts = search->counts;
	const char *batch;
	int64 batch_rows;

	gj_block_probe(matcher, asked);
	while ((batch_rows = gj_block_next(matcher, &batch)) > 0)
		for (int64 i = 0; i < batch_rows; i++)
		{
			const GjNeighbor *found = (const GjNeighbor *) batch + i;
			int64 row = found->match.left_id;

			/* The rows come in the order of the engine's index. */
			if (i + 2 * PREFETCH_NEIGHBORS < batch_rows)
			{
				const GjNeighbor *soon = found + PREFETCH_NEIGHBORS;

				__builtin_prefetch(&stretches[soon[PREFETCH_NEIGHBORS].match.left_id]);
				__builtin_prefetch(stretches[soon->match.left_id] + soon->rank - 1, 1);
			}
			if (unlikely(found->rank < 1 || found->rank > asked))
				elog(ERROR, "the gpujoin engine sent a neighbour of rank " INT64_FORMAT,
					 (int64) found->rank);
			stretches[row][found->rank - 1] =
				(GjCandidate){found->match.right_id, found->match.distance};
			counts[row]++;
		}
}

/* Lists the rows left unsettled, which may overwrite those probed, and returns how many. */
static int32
probe(GjSearch *search, const int32 *rows, int32 count, int64 asked, int32 *unsettled)
{
	GjCandidate *const *stretches = search->stretches.data;
	int32 left = 0;

	collect(search, asked);
	for (int32 i = 0; i < count; i++)
		if (!settle(search, rows[i], stretches[rows[i]],
					search->counts[rows[i]] < asked || asked >= usable_rows(search)))
			unsettled[left++] = rows[i];
	return left;
}

static int32
probe_again(GjSearch *search, int32 *pending, int32 count, int64 asked)
{
	int64 stride = Max(asked, search->chooser.k);
	int32 at_once = (int32) Min(Max(GJ_KNN_BLOCK_CANDIDATES / stride, 1), count);
	GjCandidate *candidates =
		reserve(search, &search->candidates, at_once * stride * sizeof(GjCandidate));
	GjCandidate **stretches = search->stretches.data;
	int32 left = 0;

	for (int32 first = 0; first < count; first += at_once)
	{
		int32 rows = Min(at_once, count - first);

		for (int32 i = 0; i < rows; i++)
		{
			stretches[pending[first + i]] = candidates + i * stride;
			gj_block_send_again(search->chooser.matcher, pending[first + i]);
		}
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
	GjCandidate **stretches;
	int32 *pending;
	int32 usable = 0;

	search->stride = Max(search->asked, search->chooser.k);
	if (!gj_block_fill(matcher, Max(GJ_KNN_BLOCK_CANDIDATES / search->stride, 1)))
		return false;
	search->neighbors = reserve(search, &search->neighbor_memory,
								block->count * search->stride * sizeof(GjCandidate));
	search->counts = reserve(search, &search->count_memory, block->count * sizeof(int32));
	stretches = reserve(search, &search->stretches, block->count * sizeof(GjCandidate *));
	pending = reserve(search, &search->pending, block->count * sizeof(int32));

	for (int32 i = 0; i < block->count; i++)
	{
		stretches[i] = neighbors_of(search, i);
		search->counts[i] = 0;
		if (block->rows[i].class == GJ_ROW_USABLE)
			pending[usable++] = i;
		else
			settle(search, i, stretches[i], true);
	}
	if (usable > 0)
		settle_usable(search, pending, usable);
	return true;
}
