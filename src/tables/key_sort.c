/*
 * key_sort.c
 *		Sorting keys by their own operator class and collation.
 *
 * key_guess.c orders the keys by their bytes. Comparing each with the next then proves that order,
 * and finds the repeats. If the proof fails, a merge sort mends the order, at a cost that grows
 * with the number of keys out of place. So only the types' own comparisons decide the result.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/typcache.h"

#include "tables/key_set.h"

void
gj_prepare_comparison(const GjColumn *column, bool abbreviate, SortSupport support)
{
	*support = (SortSupportData){.ssup_cxt = CurrentMemoryContext,
								 .ssup_collation = column->collation,
								 .abbreviate = abbreviate};
	PrepareSortSupportFromOrderingOp(lookup_type_cache(column->type, TYPECACHE_LT_OPR)->lt_opr,
									 support);
	support->ssup_reverse = support->ssup_nulls_first = column->descending;
}

/* Marks the repeats. With "proving", stops and returns false at an item that is out of order. */
static bool
mark_repeats(const GjKeyOrder *order, bool proving)
{
	const GjKeySet *set = order->set;

	for (size_t i = 0; i < set->count; i++)
	{
		GjKeyItem *item = &set->items[i];
		int result;

		CHECK_FOR_INTERRUPTS();
		gj_prefetch_keys(set, item, order->terms->column);
		result = i > 0 ? gj_compare_keys(order, item[-1].row, item->row) : -1;
		if (result > 0 && proving)
			return false;
		item->repeats = result == 0;
	}
	return true;
}

/* The number of sorted items that are not after a row. */
static size_t
count_up_to(const GjKeyOrder *order, const GjKeyItem *items, size_t count, size_t row)
{
	size_t low = 0;

	while (low < count)
	{
		size_t middle = low + (count - low) / 2;

		if (gj_compare_keys(order, items[middle].row, row) <= 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Merges only where the two halves overlap, so that sorted items cost one comparison each. */
static void
merge_sort(const GjKeyOrder *order, GjKeyItem *items, size_t count)
{
	GjKeyItem *right = items + count / 2;
	GjKeyItem *left = order->set->spare;
	GjKeyItem *left_end;
	GjKeyItem *target;

	if (count < 2)
		return;
	merge_sort(order, items, count / 2);
	merge_sort(order, right, count - count / 2);
	CHECK_FOR_INTERRUPTS();
	if (gj_compare_keys(order, right[-1].row, right->row) <= 0)
		return;

	target = items + count_up_to(order, items, count / 2 - 1, right->row);
	left_end = left + (right - target);
	memcpy(left, target, (right - target) * sizeof(GjKeyItem));
	*target++ = *right++;
	while (left < left_end)
	{
		CHECK_FOR_INTERRUPTS();
		if (right < items + count && gj_compare_keys(order, left->row, right->row) > 0)
			*target++ = *right++;
		else
			*target++ = *left++;
	}
}

void
gj_sort_keys(GjKeySet *set, int first, int count)
{
	GjKeyOrder order = {set, palloc(count * sizeof(GjSortTerm)), count};

	for (int i = 0; i < count; i++)
	{
		GjSortTerm *term = &order.terms[i];

		term->column = (first + i) % set->width;
		gj_prepare_comparison(&set->columns[term->column], false, &term->support);
	}
	gj_guess_order(&order);
	if (mark_repeats(&order, true))
		return;
	merge_sort(&order, set->items, set->count);
	(void) mark_repeats(&order, false);
}
