/*
 * key_guess.c
 *		Guessing the order of keys, by a radix sort of their bytes. key_sort.c checks the guess.
 *
 * A key is taken as a sequence of 64-bit words: one for a number, and one for each eight bytes of a
 * string. Items are sorted by their first words, those that tie by their second, and so on. Where a
 * type has no words, the items that tie so far are sorted by comparison.
 *
 * The bytes of a text are first given weights, from how its collation orders the ASCII characters.
 * That is exact for the collation C, and right for most ids in any other.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/uuid.h"

#include "support/compat.h"
#include "tables/key_set.h"
#include "tables/keys.h"

#define SIGN_BIT ((uint64) 1 << 63)
#define ASCII_COUNT 128

#define MAX_DIGIT_BITS 11
#define INSERTION_ITEMS 32

/* So few keys are sorted by comparison sooner than a collation's weights are found. */
#define FEW_KEYS 256

/* Strings that agree in so many bytes are sorted by comparison. */
#define DEEPEST_OFFSET 256

typedef enum WordKind
{
	WORDS_NONE,
	WORDS_INTEGER,
	WORDS_FLOAT,
	WORDS_BYTES,
	WORDS_TEXT /* bytes with weights */
} WordKind;

/* How one term's values become words. */
typedef struct Wording
{
	WordKind kind;
	uint8 weights[UCHAR_MAX + 1];
} Wording;

typedef struct Guess
{
	const GjKeyOrder *order;
	Wording *wordings;       /* by term */
	SortSupport abbreviated; /* of the first term, if it has no words but can be abbreviated */
} Guess;

static int
compare_strings(const char *a, const char *b, SortSupport support)
{
	return support->comparator(CStringGetTextDatum(a), CStringGetTextDatum(b), support);
}

static int
compare_characters(const void *a, const void *b, void *support)
{
	return compare_strings((char[]){*(const char *) a, 0}, (char[]){*(const char *) b, 0}, support);
}

bool
gj_find_weights(SortSupport support, uint8 *weights)
{
	uint8 characters[ASCII_COUNT];
	bool differ = false;

	for (int i = 0; i <= UCHAR_MAX; i++)
		weights[i] = (uint8) i;
	memcpy(characters, weights, sizeof(characters));
	qsort_arg(characters + 1, ASCII_COUNT - 1, 1, compare_characters, support);
	for (int i = 0; i < ASCII_COUNT; i++)
	{
		weights[characters[i]] = (uint8) i;
		differ |= characters[i] != i;
	}

	/* In most languages a letter's case counts only between strings that are otherwise equal. */
	if (differ && compare_strings("Ab", "aa", support) > 0 &&
		compare_strings("ab", "Aa", support) > 0)
		memcpy(&weights['A'], &weights['a'], 'z' - 'a' + 1);
	return differ;
}

static WordKind
choose_words(const GjColumn *column, SortSupport support, uint8 *weights)
{
	switch (column->type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case OIDOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return WORDS_INTEGER;
		case FLOAT4OID:
		case FLOAT8OID:
			return WORDS_FLOAT;
		case UUIDOID:
		case BYTEAOID:
			return WORDS_BYTES;
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return gj_find_weights(support, weights) ? WORDS_TEXT : WORDS_BYTES;
		default:
			return WORDS_NONE;
	}
}

/* Both zeros are equal, and every NaN is last. */
static inline uint64
float_word(double value)
{
	uint64 bits;

	value += 0.0;
	memcpy(&bits, &value, sizeof(bits));
	return isnan(value) ? PG_UINT64_MAX - 1 : (bits & SIGN_BIT) != 0 ? ~bits : bits | SIGN_BIT;
}

/* The eight bytes of a string or a uuid from offset on. Sets *more if others follow. */
static inline uint64
string_word(const Wording *wording, const GjColumn *column, const char *value, size_t offset,
			bool *more)
{
	const uint8 *bytes = (const uint8 *) (column->length < 0 ? VARDATA_ANY(value) : value);
	size_t length = column->length < 0 ? VARSIZE_ANY_EXHDR(value) : UUID_LEN;
	uint64 word = 0;

	*more |= length > offset + sizeof(word);
	if (wording->kind == WORDS_BYTES && length >= offset + sizeof(word))
	{
		memcpy(&word, bytes + offset, sizeof(word));
		return pg_ntoh64(word);
	}
	for (size_t i = offset; i < offset + sizeof(word); i++)
		word = word << BITS_PER_BYTE | (i >= length                   ? 0
										: wording->kind == WORDS_TEXT ? wording->weights[bytes[i]]
																	  : bytes[i]);
	return word;
}

/* Gives each item its word at an offset in a term. Returns whether any has a later word there. */
static bool
fill_words(const Guess *guess, GjKeyItem *items, size_t count, int term, size_t offset)
{
	const GjKeySet *set = guess->order->set;
	const Wording *wording = &guess->wordings[term];
	int number = guess->order->terms[term].column;
	const GjColumn *column = &set->columns[number];
	bool more = false;

	for (size_t i = 0; i < count; i++)
	{
		Datum value = gj_key_value(set, items[i].row, number);
		uint64 word;

		CHECK_FOR_INTERRUPTS();
		gj_prefetch_keys(set, &items[i], number);
		if (gj_key_has_null(set, items[i].row, number))
			word = PG_UINT64_MAX;
		else if (wording->kind == WORDS_INTEGER)
			word = (uint64) gj_integer_key(column, value) ^ SIGN_BIT;
		else if (wording->kind == WORDS_FLOAT)
			word = float_word(column->type == FLOAT4OID ? DatumGetFloat4(value)
														: DatumGetFloat8(value));
		else
			word = string_word(wording, column, DatumGetPointer(value), offset, &more);
		items[i].word = column->descending ? ~word : word;
	}
	return more;
}

static void
insert_by_words(GjKeyItem *items, size_t count)
{
	for (size_t i = 1; i < count; i++)
	{
		GjKeyItem item = items[i];
		size_t at = i;

		for (; at > 0 && items[at - 1].word > item.word; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

/* A radix sort whose digit begins at the highest bit in which the words differ. */
static void
sort_by_words(GjKeyItem *items, GjKeyItem *spare, size_t count)
{
	uint32 places[1 << MAX_DIGIT_BITS];
	int bits = Min(pg_leftmost_one_pos64(count), MAX_DIGIT_BITS);
	uint32 mask = (1u << bits) - 1;
	uint64 differing = 0;
	uint32 start = 0;
	int shift;

	CHECK_FOR_INTERRUPTS();
	for (size_t i = 1; i < count; i++)
		differing |= items[i].word ^ items[0].word;
	if (differing == 0)
		return;
	shift = Max(pg_leftmost_one_pos64(differing) + 1 - bits, 0);

	memset(places, 0, (mask + 1) * sizeof(uint32));
	for (size_t i = 0; i < count; i++)
		places[items[i].word >> shift & mask]++;
	for (uint32 digit = 0; digit <= mask; digit++)
	{
		start += places[digit];
		places[digit] = start - places[digit];
	}
	for (size_t i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		spare[places[items[i].word >> shift & mask]++] = items[i];
	}
	memcpy(items, spare, count * sizeof(GjKeyItem));

	start = 0;
	for (uint32 digit = 0; digit <= mask; start = places[digit++])
		if (places[digit] - start > INSERTION_ITEMS)
			sort_by_words(items + start, spare, places[digit] - start);
		else
			insert_by_words(items + start, places[digit] - start);
}

static inline int
compare_items(const GjKeyItem *a, const GjKeyItem *b, const Guess *guess)
{
	int result = guess->abbreviated != NULL ? ApplySortComparator(a->word, a->is_null, b->word,
																  b->is_null, guess->abbreviated)
											: 0;

	return result != 0 ? result : gj_compare_keys(guess->order, a->row, b->row);
}

#define ST_SORT sort_by_comparison
#define ST_ELEMENT_TYPE GjKeyItem
#define ST_COMPARE(a, b, guess) compare_items(a, b, guess)
#define ST_COMPARE_ARG_TYPE const Guess
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Sorts items that agree in their words up to an offset in a term. */
static void
sort_from(const Guess *guess, GjKeyItem *items, size_t count, int term, size_t offset)
{
	bool more;

	if (count < 2 || term == guess->order->term_count)
		return;
	if (guess->wordings[term].kind == WORDS_NONE || offset >= DEEPEST_OFFSET)
	{
		sort_by_comparison(items, count, guess);
		return;
	}

	check_stack_depth();
	more = fill_words(guess, items, count, term, offset);
	if (count > INSERTION_ITEMS)
		sort_by_words(items, guess->order->set->spare, count);
	else
		insert_by_words(items, count);
	for (size_t begin = 0, end = 1; begin < count; begin = end++)
	{
		while (end < count && items[end].word == items[begin].word)
			end++;
		if (end - begin > 1)
			sort_from(guess, items + begin, end - begin, more ? term : term + 1,
					  more ? offset + sizeof(uint64) : 0);
	}
}

/* The number of bytes with which all the first term's strings begin. 0 for other types. */
static size_t
common_prefix(const Guess *guess)
{
	const GjKeySet *set = guess->order->set;
	int column = guess->order->terms->column;
	const char *first = NULL;
	size_t length = DEEPEST_OFFSET / 2;

	if (guess->wordings->kind == WORDS_NONE || set->columns[column].length != -1)
		return 0;
	for (size_t row = 0; row < set->count && length > 0; row++)
	{
		const char *value = DatumGetPointer(gj_key_value(set, row, column));

		CHECK_FOR_INTERRUPTS();
		if (gj_key_has_null(set, row, column))
			continue;
		first = first != NULL ? first : VARDATA_ANY(value);
		length = Min(length, VARSIZE_ANY_EXHDR(value));
		while (memcmp(first, VARDATA_ANY(value), length) != 0)
			length--;
	}
	return length;
}

/* Makes each item's word the abbreviation of its first term. NULL if the type has none. */
static SortSupport
abbreviate(const GjKeyOrder *order)
{
	const GjKeySet *set = order->set;
	int column = order->terms->column;
	SortSupport support = palloc(sizeof(SortSupportData));

	gj_prepare_comparison(&set->columns[column], true, support);
	if (support->abbrev_converter == NULL)
		return NULL;
	for (GjKeyItem *item = set->items; item < set->items + set->count; item++)
	{
		CHECK_FOR_INTERRUPTS();
		item->is_null = gj_key_has_null(set, item->row, column);
		if (!item->is_null)
			item->word = support->abbrev_converter(gj_key_value(set, item->row, column), support);
	}
	return support;
}

void
gj_guess_order(const GjKeyOrder *order)
{
	const GjKeySet *set = order->set;
	Guess guess = {order, palloc0(order->term_count * sizeof(Wording))};

	for (int i = 0; i < order->term_count && set->count > FEW_KEYS; i++)
		guess.wordings[i].kind = choose_words(&set->columns[order->terms[i].column],
											  &order->terms[i].support, guess.wordings[i].weights);
	if (guess.wordings->kind == WORDS_NONE)
		guess.abbreviated = abbreviate(order);
	sort_from(&guess, set->items, set->count, 0, common_prefix(&guess));
}
