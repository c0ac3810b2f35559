/*
 * groups.c
 *		Sorting handles by group, and finding a group among them.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "nodes/shared/exec/groups.h"

/* A smaller list is not counted against the memory of all joins. */
#define UNCOUNTED_BYTES ((int64) 1 << 20)

#define ST_SORT sort_by_group
#define ST_ELEMENT_TYPE GjGroupedRow
#define ST_COMPARE(a, b) (((a)->group > (b)->group) - ((a)->group < (b)->group))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Counts the rows of some classes and, unless rows is NULL, lists them. */
static int64
visit_rows(GjStore *store, GjRowClass first, GjRowClass last, GjGroupedRow *rows)
{
	int64 count = 0;

	for (GjRowClass class = first; class <= last; class ++)
	{
		GjChunkCursor cursor = gj_store_scan(store, class);

		for (int64 handle; (handle = gj_store_next(store, &cursor)) != 0; count++)
		{
			CHECK_FOR_INTERRUPTS();
			if (rows != NULL)
				rows[count] = (GjGroupedRow){gj_store_codes(store, handle).group, handle};
		}
	}
	return count;
}

GjGroupedRows
gj_list_by_group(GjStore *store, GjRowClass first, GjRowClass last, MemoryContext context)
{
	GjGroupedRows list = {.count = visit_rows(store, first, last, NULL)};
	int64 bytes = list.count * (int64) sizeof(GjGroupedRow);

	if (bytes >= UNCOUNTED_BYTES)
		gj_client_charge(store->job, bytes);
	list.rows = MemoryContextAllocHuge(context, bytes);
	(void) visit_rows(store, first, last, list.rows);
	sort_by_group(list.rows, list.count);
	return list;
}

/* The index of the first row whose group is above group or, if or_equal, not below it. */
static int64
find_group(GjGroupedRows all, int64 group, bool or_equal)
{
	int64 low = 0;
	int64 high = all.count;

	while (low < high)
	{
		int64 middle = low + (high - low) / 2;

		if (all.rows[middle].group > group || (or_equal && all.rows[middle].group == group))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

GjGroupedRows
gj_rows_of_group(GjGroupedRows all, int64 group)
{
	int64 first = find_group(all, group, true);

	return (GjGroupedRows){all.rows + first, find_group(all, group, false) - first};
}
