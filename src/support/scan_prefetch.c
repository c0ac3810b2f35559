/*
 * scan_prefetch.c
 *		Going through the line pointers of a scan's page.
 */
#include "postgres.h"

#include "storage/bufmgr.h"

#include "support/scan_prefetch.h"

#define LINE_BYTES 64

/* A join may need only the first columns of a wide row. */
#define MOST_ROW_BYTES 256

/* The page is pinned but not locked. A row that is added meanwhile can only misdirect a hint. */
void
gj_prefetch_later_rows(Buffer buffer, const ItemPointerData *row)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);

	for (OffsetNumber number = ItemPointerGetOffsetNumber(row) + 1; number <= last; number++)
	{
		ItemIdData item = *PageGetItemId(page, number);
		int bytes = Min(ItemIdGetLength(&item), MOST_ROW_BYTES);

		for (int offset = 0; offset < bytes; offset += LINE_BYTES)
			__builtin_prefetch(page + ItemIdGetOffset(&item) + offset);
	}
}
