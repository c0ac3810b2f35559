/*
 * key_set.h
 *		Keys in the leader's memory, and the order to sort them in.
 */
#ifndef GPUJOIN_TABLES_KEY_SET_H
#define GPUJOIN_TABLES_KEY_SET_H

#include "utils/sortsupport.h"

#include "tables/source.h"

/* One row of a set, as it is sorted. */
typedef struct GjKeyItem
{
	uint64 word; /* a sort's own summary of the key */
	uint32 row;
	uint8 side;
	bool is_null; /* word stands for a NULL */
	bool repeats; /* after a sort: the key equals that of the item before */
} GjKeyItem;

/* Keys that are ranked together. Rows are numbered in the order of the buffers. */
typedef struct GjKeySet
{
	const GjColumn *columns;
	int width;   /* the number of columns */
	Datum *keys; /* row after row */
	bool *nulls; /* in the same way, or NULL if no column is nullable */
	GjKeyItem *items;
	GjKeyItem *spare; /* as many again, for a sort to use */
	size_t count;
} GjKeySet;

/* One of the columns that a set is sorted by. */
typedef struct GjSortTerm
{
	int column;
	SortSupportData support;
} GjSortTerm;

typedef struct GjKeyOrder
{
	const GjKeySet *set;
	GjSortTerm *terms;
	int term_count;
} GjKeyOrder;

static inline Datum
gj_key_value(const GjKeySet *set, size_t row, int column)
{
	return set->keys[row * set->width + column];
}

static inline bool
gj_key_has_null(const GjKeySet *set, size_t row, int column)
{
	return set->nulls != NULL && set->nulls[row * set->width + column];
}

/*
 * In a loop over a set's items, starts to load the values of later ones. Unless it is inlined
 * first, the compiler takes this for a function without effect.
 */
static pg_attribute_always_inline void
gj_prefetch_keys(const GjKeySet *set, const GjKeyItem *item, int column)
{
	if (set->items + set->count - item <= 64)
		return;
	__builtin_prefetch(&set->keys[(size_t) item[64].row * set->width + column]);
	if (set->nulls != NULL)
		__builtin_prefetch(&set->nulls[(size_t) item[64].row * set->width + column]);
	if (!set->columns[column].by_value)
		__builtin_prefetch(DatumGetPointer(gj_key_value(set, item[32].row, column)));
}

/* Compares two rows as ORDER BY would. */
static inline int
gj_compare_keys(const GjKeyOrder *order, size_t a, size_t b)
{
	const GjKeySet *set = order->set;
	int result = 0;

	for (GjSortTerm *term = order->terms; result == 0 && term < order->terms + order->term_count;
		 term++)
		result = ApplySortComparator(gj_key_value(set, a, term->column),
									 gj_key_has_null(set, a, term->column),
									 gj_key_value(set, b, term->column),
									 gj_key_has_null(set, b, term->column), &term->support);
	return result;
}

/* Prepares to compare a column by its type's default operator class, and its collation. */
extern void gj_prepare_comparison(const GjColumn *column, bool abbreviate, SortSupport support);

/*
 * Sorts a set's items and marks the repeats. It compares "count" columns from "first" on, and goes
 * on at column 0 after the last.
 */
extern void gj_sort_keys(GjKeySet *set, int first, int count);

/* Gives each of the 256 bytes a weight in a text's collation. Returns false if each is its own. */
extern bool gj_find_weights(SortSupport support, uint8 *weights);

/* Puts a set's items in an order that is nearly always right, with few comparisons or none. */
extern void gj_guess_order(const GjKeyOrder *order);

#endif
