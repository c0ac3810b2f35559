/*
 * keyed_rows.c
 *		A sorted array that is taken from its front.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "nodes/index_scan/exec/keyed_rows.h"

void
gj_keyed_rows_add(GjKeyedRows *rows, GjKeyedRow row)
{
	if (gj_keyed_rows_are_empty(rows))
		rows->first = rows->end = 0;
	if (rows->end == rows->room)
	{
		size_t bytes = (rows->room = 2 * rows->room + 16) * sizeof(GjKeyedRow);

		rows->rows = rows->rows != NULL ? repalloc_huge(rows->rows, bytes)
										: MemoryContextAllocHuge(CurrentMemoryContext, bytes);
	}
	rows->rows[rows->end++] = row;
}

static inline int
compare_rows(const GjKeyedRow *a, const GjKeyedRow *b, SortSupport order)
{
	return ApplySortComparator(a->key, a->is_null, b->key, b->is_null, order);
}

#define ST_SORT sort_rows
#define ST_ELEMENT_TYPE GjKeyedRow
#define ST_COMPARE(a, b, order) compare_rows(a, b, order)
#define ST_COMPARE_ARG_TYPE SortSupportData
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
gj_keyed_rows_sort(GjKeyedRows *rows)
{
	if (!gj_keyed_rows_are_empty(rows))
		sort_rows(rows->rows + rows->first, rows->end - rows->first, rows->order);
}

bool
gj_keyed_rows_take(GjKeyedRows *a, GjKeyedRows *b, ItemPointer tid)
{
	GjKeyedRows *from = gj_keyed_rows_are_empty(a) ? b : a;

	if (gj_keyed_rows_are_empty(from))
		return false;
	if (from == a && !gj_keyed_rows_are_empty(b) &&
		compare_rows(&b->rows[b->first], &a->rows[a->first], a->order) < 0)
		from = b;
	*tid = from->rows[from->first++].tid;
	return true;
}

static int
compare_tids(const void *a, const void *b)
{
	return ItemPointerCompare(&((GjKeyedRow *) a)->tid, &((GjKeyedRow *) b)->tid);
}

void
gj_keyed_rows_sort_by_tid(GjKeyedRows *rows)
{
	if (rows->end > 0)
		qsort(rows->rows, rows->end, sizeof(GjKeyedRow), compare_tids);
}

bool
gj_keyed_rows_have(const GjKeyedRows *rows, ItemPointerData tid)
{
	return rows->end > 0 && bsearch(&(GjKeyedRow){.tid = tid}, rows->rows, rows->end,
									sizeof(GjKeyedRow), compare_tids) != NULL;
}
