/*
 * sort.c
 *		A radix sort from the most significant digit.
 *
 * Each pass takes its digit from the range of keys that is really there, so sparse and skewed keys
 * cost few passes. Large ranges are split by all threads together, small ones by one thread each.
 */
#include "engine/cpu/sort.h"

#include "engine/runtime/parallel.h"

#define MAX_DIGIT_BITS 10
#define MAX_BUCKETS (1 << MAX_DIGIT_BITS)
#define INSERTION_ROWS 24

/* One thread sorts this many in a few milliseconds. */
#define PIECE_ROWS 65536

/* Bounds the keys of some items. */
typedef struct Span
{
	uint64_t low_key, high_key;
	uint32_t low_minor, high_minor;
} Span;

typedef struct Digit
{
	bool of_minor;
	int shift;
	int buckets; /* 1 if all items are equal */
	uint64_t low;
} Digit;

typedef struct Piece
{
	Span span;
	uint32_t offsets[MAX_BUCKETS];
} Piece;

/* One pass of all threads. */
typedef struct Pass
{
	GjSortItem *items;
	GjSortItem *spare;
	Piece *pieces;
	Digit digit;
	uint32_t starts[MAX_BUCKETS + 1];
} Pass;

static Span
widen(Span a, Span b)
{
	return (Span){a.low_key < b.low_key ? a.low_key : b.low_key,
				  a.high_key > b.high_key ? a.high_key : b.high_key,
				  a.low_minor < b.low_minor ? a.low_minor : b.low_minor,
				  a.high_minor > b.high_minor ? a.high_minor : b.high_minor};
}

static Span
span_of(const GjSortItem *items, int64_t count)
{
	Span span = {UINT64_MAX, 0, UINT32_MAX, 0};

	for (int64_t i = 0; i < count; i++)
		span = widen(span, (Span){items[i].key, items[i].key, items[i].minor, items[i].minor});
	return span;
}

static int
bit_width(uint64_t value)
{
	return value == 0 ? 0 : 64 - __builtin_clzll(value);
}

static Digit
choose_digit(Span span, int64_t count)
{
	Digit digit = {.of_minor = span.low_key == span.high_key};
	uint64_t range =
		digit.of_minor ? span.high_minor - span.low_minor : span.high_key - span.low_key;
	int bits = bit_width(count) < MAX_DIGIT_BITS ? bit_width(count) : MAX_DIGIT_BITS;

	digit.low = digit.of_minor ? span.low_minor : span.low_key;
	digit.shift = bit_width(range) > bits ? bit_width(range) - bits : 0;
	digit.buckets = (int) (range >> digit.shift) + 1;
	return digit;
}

static inline int
bucket_of(Digit digit, GjSortItem item)
{
	return (int) (((digit.of_minor ? item.minor : item.key) - digit.low) >> digit.shift);
}

static void
tally(Digit digit, const GjSortItem *items, int64_t count, uint32_t *sizes)
{
	memset(sizes, 0, digit.buckets * sizeof(*sizes));
	for (int64_t i = 0; i < count; i++)
		sizes[bucket_of(digit, items[i])]++;
}

static void
scatter(Digit digit, const GjSortItem *items, int64_t count, uint32_t *offsets, GjSortItem *target)
{
	for (int64_t i = 0; i < count; i++)
		target[offsets[bucket_of(digit, items[i])]++] = items[i];
}

/* Insertion sort from source into target, which may be the same array. */
static void
insert_all(const GjSortItem *source, int64_t count, GjSortItem *target)
{
	for (int64_t i = 0; i < count; i++)
	{
		GjSortItem item = source[i];
		int64_t at = i;

		for (; at > 0 && (target[at - 1].key > item.key ||
						  (target[at - 1].key == item.key && target[at - 1].minor > item.minor));
			 at--)
			target[at] = target[at - 1];
		target[at] = item;
	}
}

static void
sort_alone(GjSortItem *items, GjSortItem *spare, int64_t count)
{
	uint32_t offsets[MAX_BUCKETS];
	uint32_t start = 0;
	Digit digit;

	if (count <= INSERTION_ROWS)
	{
		insert_all(items, count, items);
		return;
	}
	digit = choose_digit(span_of(items, count), count);
	if (digit.buckets == 1)
		return;
	tally(digit, items, count, offsets);
	for (int bucket = 0; bucket < digit.buckets; bucket++)
	{
		uint32_t size = offsets[bucket];

		offsets[bucket] = start;
		start += size;
	}
	scatter(digit, items, count, offsets, spare);

	/* One sweep of insertions on the way back sorts all the small buckets. */
	start = 0;
	for (int bucket = 0; bucket < digit.buckets; start = offsets[bucket++])
		if (offsets[bucket] - start > INSERTION_ROWS)
			sort_alone(spare + start, items + start, offsets[bucket] - start);
	insert_all(spare, count, items);
}

static void
measure_piece(void *context, int thread, int64_t begin, int64_t end)
{
	Pass *pass = context;

	(void) thread;
	pass->pieces[begin / PIECE_ROWS].span = span_of(pass->items + begin, end - begin);
}

static void
tally_piece(void *context, int thread, int64_t begin, int64_t end)
{
	Pass *pass = context;

	(void) thread;
	tally(pass->digit, pass->items + begin, end - begin, pass->pieces[begin / PIECE_ROWS].offsets);
}

static void
scatter_piece(void *context, int thread, int64_t begin, int64_t end)
{
	Pass *pass = context;

	(void) thread;
	scatter(pass->digit, pass->items + begin, end - begin, pass->pieces[begin / PIECE_ROWS].offsets,
			pass->spare);
}

static void
copy_piece_back(void *context, int thread, int64_t begin, int64_t end)
{
	Pass *pass = context;

	(void) thread;
	memcpy(pass->items + begin, pass->spare + begin, (end - begin) * sizeof(GjSortItem));
}

static void
sort_small_bucket(void *context, int thread, int64_t bucket, int64_t end)
{
	Pass *pass = context;
	uint32_t start = pass->starts[bucket];

	(void) thread;
	if (pass->starts[end] - start <= PIECE_ROWS)
		sort_alone(pass->items + start, pass->spare + start, pass->starts[end] - start);
}

static bool
sort_together(GjRun *run, int threads, GjSortItem *items, GjSortItem *spare, int64_t count,
			  Piece *pieces)
{
	Pass pass = {.items = items, .spare = spare, .pieces = pieces};
	int64_t piece_count = (count + PIECE_ROWS - 1) / PIECE_ROWS;

	if (!gj_parallel_for(run, threads, count, PIECE_ROWS, measure_piece, &pass))
		return false;
	for (int64_t piece = 1; piece < piece_count; piece++)
		pieces[0].span = widen(pieces[0].span, pieces[piece].span);
	pass.digit = choose_digit(pieces[0].span, count);
	if (pass.digit.buckets == 1)
		return true;

	if (!gj_parallel_for(run, threads, count, PIECE_ROWS, tally_piece, &pass))
		return false;
	for (int bucket = 0; bucket < pass.digit.buckets; bucket++)
	{
		uint32_t start = pass.starts[bucket];

		for (int64_t piece = 0; piece < piece_count; piece++)
		{
			uint32_t size = pieces[piece].offsets[bucket];

			pieces[piece].offsets[bucket] = start;
			start += size;
		}
		pass.starts[bucket + 1] = start;
	}
	if (!gj_parallel_for(run, threads, count, PIECE_ROWS, scatter_piece, &pass) ||
		!gj_parallel_for(run, threads, count, PIECE_ROWS, copy_piece_back, &pass) ||
		!gj_parallel_for(run, threads, pass.digit.buckets, 1, sort_small_bucket, &pass))
		return false;

	for (int bucket = 0; bucket < pass.digit.buckets; bucket++)
	{
		uint32_t start = pass.starts[bucket];
		uint32_t size = pass.starts[bucket + 1] - start;

		if (size > PIECE_ROWS &&
			!sort_together(run, threads, items + start, spare + start, size, pieces))
			return false;
	}
	return true;
}

bool
gj_sort(GjRun *run, int threads, GjSortItem *items, int64_t count)
{
	GjSortItem *spare = gj_run_alloc(run, count * sizeof(GjSortItem));
	Piece *pieces = gj_run_alloc(run, (count / PIECE_ROWS + 1) * sizeof(Piece));

	if (spare == NULL || pieces == NULL)
		return false;
	if (count <= PIECE_ROWS)
		sort_alone(items, spare, count);
	else if (!sort_together(run, threads, items, spare, count, pieces))
		return false;
	gj_run_free(run, spare);
	gj_run_free(run, pieces);
	return true;
}
