/*
 * keyed_rows.h
 *		Rows, known by their TIDs, that wait to be returned in the order of the query's own key.
 */
#ifndef GPUJOIN_NODES_INDEX_SCAN_EXEC_KEYED_ROWS_H
#define GPUJOIN_NODES_INDEX_SCAN_EXEC_KEYED_ROWS_H

#include "storage/itemptr.h"
#include "utils/sortsupport.h"

typedef struct GjKeyedRow
{
	Datum key;
	ItemPointerData tid;
	bool is_null;
} GjKeyedRow;

/* All zeros but for order, when empty. */
typedef struct GjKeyedRows
{
	SortSupport order;
	GjKeyedRow *rows;
	size_t first; /* those before it have been taken */
	size_t end;
	size_t room;
} GjKeyedRows;

/* Adds a row, in the current memory context. It is in no order until the next sort. */
extern void gj_keyed_rows_add(GjKeyedRows *rows, GjKeyedRow row);
extern void gj_keyed_rows_sort(GjKeyedRows *rows);

/* For rows that are only looked up, once they have been sorted in this way. */
extern void gj_keyed_rows_sort_by_tid(GjKeyedRows *rows);
extern bool gj_keyed_rows_have(const GjKeyedRows *rows, ItemPointerData tid);

static inline bool
gj_keyed_rows_are_empty(const GjKeyedRows *rows)
{
	return rows->first == rows->end;
}

/* Takes the first row of two sorted sets. False if both are empty. */
extern bool gj_keyed_rows_take(GjKeyedRows *a, GjKeyedRows *b, ItemPointer tid);

#endif
