/*
 * toast_cursor.c
 *		One index scan of a TOAST table for many values.
 *
 * For each value, PostgreSQL opens and locks the TOAST table and its index and descends the index,
 * which is most of the time of reading an embedding. Values are mostly numbered in the order of
 * their rows, so a scan that stays open finds the next one a few entries on. Anything unexpected is
 * left to PostgreSQL's own detoasting, which also reports corruption.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/itup.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"

#include "columns/toast_cursor.h"
#include "support/compat.h"

/* Sessions that load a table together take turns at numbering, which leaves gaps this wide. */
#define NEARBY_VALUES 48

/* The columns of a TOAST table. Its index has the first two. */
enum
{
	VALUE_COLUMN = 1,
	CHUNK_COLUMN,
	DATA_COLUMN
};

struct GjToastCursor
{
	MemoryContext context;
	Relation table; /* NULL while closed */
	Relation *indexes;
	int index_count;
	SnapshotData snapshot;
	IndexScanDesc scan; /* NULL for a table that is not a heap */
	TupleTableSlot *slot;
	Buffer buffer; /* of the last chunk */
	Oid value;     /* of the index entry that the scan is on, or InvalidOid */
	bool goes_on;  /* the scan does not end with that value */
};

GjToastCursor *
gj_toast_cursor_create(void)
{
	GjToastCursor *cursor = palloc0(sizeof(GjToastCursor));

	cursor->context = CurrentMemoryContext;
	return cursor;
}

void
gj_toast_cursor_close(GjToastCursor *cursor)
{
	if (cursor->scan != NULL)
	{
		ExecDropSingleTupleTableSlot(cursor->slot);
		index_endscan(cursor->scan);
		toast_close_indexes(cursor->indexes, cursor->index_count, AccessShareLock);
	}
	if (cursor->table != NULL)
		table_close(cursor->table, AccessShareLock);
	*cursor = (GjToastCursor){.context = cursor->context};
}

static void
open_table(GjToastCursor *cursor, Oid table)
{
	int valid;

	gj_toast_cursor_close(cursor);
	cursor->table = table_open(table, AccessShareLock);
	if (cursor->table->rd_tableam != GetHeapamTableAmRoutine())
		return;
	valid =
		toast_open_indexes(cursor->table, AccessShareLock, &cursor->indexes, &cursor->index_count);
	cursor->slot = table_slot_create(cursor->table, NULL);
	cursor->scan = gj_begin_toast_scan(cursor->table, cursor->indexes[valid], &cursor->snapshot);
	cursor->scan->xs_want_itup = true;
}

static void
step(GjToastCursor *cursor)
{
	IndexScanDesc scan = cursor->scan;
	bool is_null;

	cursor->value = index_getnext_tid(scan, ForwardScanDirection) == NULL
						? InvalidOid
						: DatumGetObjectId(index_getattr(scan->xs_itup, VALUE_COLUMN,
														 scan->xs_itupdesc, &is_null));
}

/*
 * Moves to the first entry of a value, or past where it would be. A scan that goes on copies the
 * rest of an index page, so one is begun only where two values in a row are close.
 */
static void
seek(GjToastCursor *cursor, Oid value)
{
	bool is_near = OidIsValid(cursor->value) && cursor->value < value &&
				   value - cursor->value <= NEARBY_VALUES;
	ScanKeyData key;

	if (is_near && cursor->goes_on)
	{
		while (OidIsValid(cursor->value) && cursor->value < value)
			step(cursor);
		return;
	}
	cursor->goes_on = is_near;
	ScanKeyInit(&key, VALUE_COLUMN, is_near ? BTGreaterEqualStrategyNumber : BTEqualStrategyNumber,
				is_near ? F_OIDGE : F_OIDEQ, ObjectIdGetDatum(value));
	index_rescan(cursor->scan, &key, 1, NULL, 0);
	step(cursor);
}

/*
 * Reading a value mostly waits for memory. Pages that were read in order lie in neighbouring shared
 * buffers, so the next buffer is fetched into the CPU's cache. A wrong guess reads nothing.
 */
static void
prefetch_next_page(GjToastCursor *cursor)
{
	Buffer buffer = ((BufferHeapTupleTableSlot *) cursor->slot)->buffer;
	bool follows = buffer == cursor->buffer + 1;

	cursor->buffer = buffer;
	if (follows && buffer > 0 && buffer < NBuffers)
		for (int offset = 0; offset < BLCKSZ; offset += 64)
			__builtin_prefetch((char *) BufferGetBlock(buffer + 1) + offset, 0, 2);
}

/* The data of the scan's entry if that is the given chunk, and otherwise NULL. */
static const struct varlena *
current_chunk(GjToastCursor *cursor, Oid value, int32 chunk)
{
	TupleTableSlot *slot = cursor->slot;
	const struct varlena *data;

	if (cursor->value != value || !index_fetch_heap(cursor->scan, slot))
		return NULL;
	prefetch_next_page(cursor);
	slot_getsomeattrs(slot, DATA_COLUMN);
	if (DatumGetObjectId(slot->tts_values[VALUE_COLUMN - 1]) != value ||
		DatumGetInt32(slot->tts_values[CHUNK_COLUMN - 1]) != chunk ||
		slot->tts_isnull[DATA_COLUMN - 1])
		return NULL;
	data = (const struct varlena *) DatumGetPointer(slot->tts_values[DATA_COLUMN - 1]);
	return VARATT_IS_EXTERNAL(data) || VARATT_IS_COMPRESSED(data) ? NULL : data;
}

static bool
read_value(GjToastCursor *cursor, const struct varatt_external *pointer, char *target, size_t size)
{
	if (cursor->table == NULL || RelationGetRelid(cursor->table) != pointer->va_toastrelid)
		open_table(cursor, pointer->va_toastrelid);
	if (cursor->scan == NULL)
		return false;

	seek(cursor, pointer->va_valueid);
	for (int32 chunk = 0;; chunk++)
	{
		const struct varlena *data = current_chunk(cursor, pointer->va_valueid, chunk);
		size_t bytes = data != NULL ? VARSIZE_ANY_EXHDR(data) : 0;

		if (bytes == 0 || bytes > size)
			return false;
		memcpy(target, VARDATA_ANY(data), bytes);
		target += bytes;
		size -= bytes;
		if (size == 0)
			return true;
		step(cursor);
	}
}

Datum
gj_toast_cursor_fetch(GjToastCursor *cursor, Datum value)
{
	struct varatt_external pointer;
	struct varlena *result;
	MemoryContext outer;
	size_t size;
	bool found;

	if (!VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
		return value;
	VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(value));
	size = VARATT_EXTERNAL_GET_EXTSIZE(pointer);
	result = palloc(VARHDRSZ + size);
	if (VARATT_EXTERNAL_IS_COMPRESSED(pointer))
		SET_VARSIZE_COMPRESSED(result, VARHDRSZ + size);
	else
		SET_VARSIZE(result, VARHDRSZ + size);

	/* An index scan allocates some of its state as it goes. */
	outer = MemoryContextSwitchTo(cursor->context);
	found = read_value(cursor, &pointer, VARDATA(result), size);
	MemoryContextSwitchTo(outer);
	return found ? PointerGetDatum(result) : value;
}
