/*
 * byte_sort.c
 *		Sorts strings by the twelve bytes that follow their common prefix, as integers.
 *
 * Strings that tie in those form a range. All threads sort a long range in the same way, and each
 * short one is sorted by one thread, with comparisons.
 */
#include "engine/jobs/ids/byte_sort.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "engine/runtime/parallel.h"

#define ROWS_PER_PIECE 16384
#define SHORT_RANGE 65536
#define PIECES_OF_RANGES 1024
#define DEEPEST_ROUND 16
#define PREFETCH_ROWS 16

/* Some items, whose strings have equal weights up to an offset. */
typedef struct Range
{
	uint32_t begin;
	uint32_t count;
	uint32_t offset;
} Range;

typedef struct Sorting
{
	GjRun *run;
	int threads;
	const GjString *strings;
	const uint8_t *weights;
	GjSortItem *items;
	Range *short_ranges;
	int64_t short_count;
} Sorting;

/* The sort of one range. */
typedef struct Round
{
	const Sorting *sorting;
	Range range;
	_Atomic uint32_t agreed; /* the offset up to which all its strings agree */
} Round;

static uint32_t
length_of(const GjString *string)
{
	return string->tag.bytes - string->tag.header_bytes;
}

/* A string is taken to go on with bytes of no weight. */
static inline uint32_t
weight_at(const Sorting *sorting, const GjString *string, uint32_t offset)
{
	return offset < length_of(string)
			   ? sorting->weights[string->start[string->tag.header_bytes + offset]]
			   : 0;
}

/* The first offset from "offset" on at which two strings differ, or else "end". */
static uint32_t
first_difference(const Sorting *sorting, const GjString *a, const GjString *b, uint32_t offset,
				 uint32_t end)
{
	while (offset < end && weight_at(sorting, a, offset) == weight_at(sorting, b, offset))
		offset++;
	return offset;
}

static void
find_agreement(void *context, int thread, int64_t begin, int64_t end)
{
	Round *round = context;
	const Sorting *sorting = round->sorting;
	const GjSortItem *items = sorting->items + round->range.begin;
	uint32_t known = round->agreed;
	uint32_t agreed = known;

	(void) thread;
	for (int64_t i = begin; i < end && agreed > round->range.offset; i++)
		agreed = first_difference(sorting, &sorting->strings[items[0].row],
								  &sorting->strings[items[i].row], round->range.offset, agreed);
	while (agreed < known && !atomic_compare_exchange_weak(&round->agreed, &known, agreed))
		;
}

static void
fill_items(void *context, int thread, int64_t begin, int64_t end)
{
	const Round *round = context;
	const Sorting *sorting = round->sorting;
	GjSortItem *items = sorting->items + round->range.begin;
	uint32_t first = round->agreed;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		const GjString *string = &sorting->strings[items[i].row];
		GjSortItem item = {.row = items[i].row};
		uint32_t offset = first;

		if (i + PREFETCH_ROWS < end)
			__builtin_prefetch(sorting->strings[items[i + PREFETCH_ROWS].row].start);
		for (size_t byte = 0; byte < sizeof(item.key); byte++)
			item.key = item.key << 8 | weight_at(sorting, string, offset++);
		for (size_t byte = 0; byte < sizeof(item.minor); byte++)
			item.minor = item.minor << 8 | weight_at(sorting, string, offset++);
		items[i] = item;
	}
}

/* Sorts a range, but for the short ranges within it, which it lists. */
static bool
sort_range(Sorting *sorting, Range range, int depth)
{
	GjSortItem *items = sorting->items + range.begin;
	uint32_t length = length_of(&sorting->strings[items[0].row]);
	Round round = {sorting, range, length > range.offset ? length : range.offset};
	uint32_t offset;

	if (!gj_parallel_for(sorting->run, sorting->threads, range.count, ROWS_PER_PIECE,
						 find_agreement, &round) ||
		!gj_parallel_for(sorting->run, sorting->threads, range.count, ROWS_PER_PIECE, fill_items,
						 &round) ||
		!gj_sort(sorting->run, sorting->threads, items, range.count))
		return false;

	offset = round.agreed + sizeof(items->key) + sizeof(items->minor);
	for (uint32_t begin = 0, end = 1; begin < range.count; begin = end++)
	{
		Range ties;

		while (end < range.count && items[end].key == items[begin].key &&
			   items[end].minor == items[begin].minor)
			end++;
		ties = (Range){range.begin + begin, end - begin, offset};
		if (ties.count > SHORT_RANGE)
		{
			if (depth < DEEPEST_ROUND && !sort_range(sorting, ties, depth + 1))
				return false;
		}
		else if (ties.count > 1)
			sorting->short_ranges[sorting->short_count++] = ties;
	}
	return true;
}

static int
compare_items(const void *first, const void *second, void *context)
{
	const Round *round = context;
	const Sorting *sorting = round->sorting;
	const GjString *a = &sorting->strings[((const GjSortItem *) first)->row];
	const GjString *b = &sorting->strings[((const GjSortItem *) second)->row];
	uint32_t offset = first_difference(sorting, a, b, round->range.offset,
									   length_of(a) > length_of(b) ? length_of(a) : length_of(b));

	return (int) weight_at(sorting, a, offset) - (int) weight_at(sorting, b, offset);
}

static void
sort_short_ranges(void *context, int thread, int64_t begin, int64_t end)
{
	const Sorting *sorting = context;

	(void) thread;
	for (int64_t i = begin; i < end && !gj_run_stopped(sorting->run); i++)
	{
		Round round = {.sorting = sorting, .range = sorting->short_ranges[i]};

		qsort_r(sorting->items + round.range.begin, round.range.count, sizeof(GjSortItem),
				compare_items, &round);
	}
}

static void
number_items(void *context, int thread, int64_t begin, int64_t end)
{
	const Sorting *sorting = context;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
		sorting->items[i].row = i;
}

GjSortItem *
gj_sort_strings(GjRun *run, int threads, const GjString *strings, int64_t count,
				const uint8_t *weights)
{
	Sorting sorting = {.run = run,
					   .threads = threads,
					   .strings = strings,
					   .weights = weights,
					   .items = gj_run_alloc(run, count * sizeof(GjSortItem)),
					   .short_ranges = gj_run_alloc(run, count / 2 * sizeof(Range))};
	bool sorted =
		gj_parallel_for(run, threads, count, ROWS_PER_PIECE, number_items, &sorting) &&
		(count == 0 || sort_range(&sorting, (Range){0, count, 0}, 0)) &&
		gj_parallel_for(run, threads, sorting.short_count,
						sorting.short_count / PIECES_OF_RANGES + 1, sort_short_ranges, &sorting);

	gj_run_free(run, sorting.short_ranges);
	return sorted ? sorting.items : NULL;
}
