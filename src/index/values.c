/*
 * values.c
 *		Finds the row that a value is of, and has the cache copy the positions of its page.
 *
 * A live entry under the TID of a row that the snapshot sees is that row's: the TID of an earlier
 * row is used again only after its tombstone. A row that a HOT update has moved has no entry under
 * its own TID, and is detoasted as usual.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "optimizer/cost.h"
#include "storage/bufmgr.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "index/access_method.h"
#include "index/records.h"
#include "index/sync.h"
#include "index/values.h"
#include "support/compat.h"

/* One process loads a cache, so a join does that only for an index up to this size. */
#define MOST_LOADED_BYTES (256 << 20)

/* If under one in so many of a window's positions was used, a longer run of rows is detoasted. */
#define USEFUL_SHARE 4
#define RESTING_ROWS 512

/* What comes before the coordinates in a vector or a halfvec. */
typedef struct VectorHeader
{
	int32 length;
	int16 dims;
	int16 unused;
} VectorHeader;

StaticAssertDecl(sizeof(int64) + ARR_OVERHEAD_NONULLS(1) <= GJ_COPY_OFFSET,
				 "an array's header fits");

/* What is known of one scan. */
typedef struct Source
{
	const ScanState *scan;
	AttrNumber column; /* or 0 if no cache has its values */
	Oid element_type;  /* if it is an array */
	GjCacheLink link;
} Source;

struct GjCachedValues
{
	PlanState *plan;
	GjJobHandle *job;
	bool only_positions;
	Source source;

	/* The window: copies of the entries from one TID up to another. */
	GjMapping *buffer;
	int64 first;
	int64 end;
	int64 count;
	int64 next; /* the first copy that has not been passed */
	int64 used;
	int64 resting;
};

GjCachedValues *
gj_cached_values_create(MemoryContext context, PlanState *plan, GjJobHandle *job,
						bool only_positions)
{
	GjCachedValues *values = MemoryContextAlloc(context, sizeof(GjCachedValues));

	*values = (GjCachedValues){plan, job, only_positions};
	return values;
}

/* The scan that has given a plan's last row, as far as that can be told; or NULL. */
static const ScanState *
last_scan(const PlanState *node)
{
	const AppendState *append = (const AppendState *) node;

	if (node == NULL || IsA(node, SeqScanState) || IsA(node, BitmapHeapScanState))
		return (const ScanState *) node;
	if (IsA(node, SubqueryScanState))
		return last_scan(((const SubqueryScanState *) node)->subplan);
	return IsA(node, AppendState) && append->as_whichplan >= 0 &&
				   append->as_whichplan < append->as_nplans
			   ? last_scan(append->appendplans[append->as_whichplan])
			   : NULL;
}

/* Whether a column of the scan's row has this very pointer, which proves where the value is from.
 */
static bool
holds_pointer(const ScanState *scan, AttrNumber column, Datum value)
{
	TupleTableSlot *row = scan->ss_ScanTupleSlot;
	bool is_null = TupIsNull(row);
	const char *own = is_null ? NULL : DatumGetPointer(slot_getattr(row, column, &is_null));

	return !is_null && VARATT_IS_EXTERNAL_ONDISK(own) &&
		   memcmp(own, DatumGetPointer(value), TOAST_POINTER_SIZE) == 0;
}

static bool
try_index(const GjCachedValues *values, Relation index, Datum value, Source *source)
{
	AttrNumber column = index->rd_index->indkey.values[0];
	GjPosition position;

	if (!gj_is_usable_index(index) || column == InvalidAttrNumber ||
		!holds_pointer(source->scan, column, value))
		return false;
	gj_index_position_init(&position, index);
	source->element_type =
		get_base_element_type(TupleDescAttr(RelationGetDescr(index), 0)->atttypid);
	return position.element != GJ_ELEMENT_BIT &&
		   (values->only_positions || !OidIsValid(source->element_type)) &&
		   (RelationGetNumberOfBlocks(index) <= MOST_LOADED_BYTES / BLCKSZ
				? gj_cache_link_open
				: gj_cache_link_find)(&source->link, index, position.metric, position.element) &&
		   source->link.last.dims > 0;
}

static void
begin_source(GjCachedValues *values, const ScanState *scan, Datum value)
{
	Source *source = &values->source;
	ListCell *cell;

	*source = (Source){scan};
	values->first = values->end = values->count = 0;
	foreach (cell, enable_indexscan ? RelationGetIndexList(scan->ss_currentRelation) : NIL)
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (source->column == InvalidAttrNumber && try_index(values, index, value, source))
			source->column = index->rd_index->indkey.values[0];
		index_close(index, NoLock);
	}
}

/* Makes the window begin at a TID. False if this row is to be detoasted. */
static bool
move_window(GjCachedValues *values, int64 tid)
{
	Source *source = &values->source;
	GjCacheReply reply;

	if (values->used * USEFUL_SHARE < values->count || (values->count == 0 && values->end > 0))
		values->resting = RESTING_ROWS;
	values->first = values->end = values->count = values->next = values->used = 0;
	if (values->resting-- > 0)
		return false;
	if (values->buffer == NULL)
		gj_prefault(values->buffer = gj_client_borrow(values->job), 0);
	reply = gj_client_ask_cache(
		values->job, values->buffer,
		&(GjCacheRequest){GJ_CACHE_COPY, .number = source->link.last.number, .first = tid});
	if (reply.number == 0)
		source->column = InvalidAttrNumber;
	values->first = tid;
	values->end = reply.next;
	values->count = reply.count;
	return reply.number != 0;
}

/* Puts a header before a copy's position. Returns NULL unless that makes a value of this size. */
static void *
make_value(const Source *source, char *position, size_t bytes)
{
	int32 dims = source->link.last.dims;
	size_t data_bytes = dims * (sizeof(double) >> source->link.last.key.element);
	bool is_array = OidIsValid(source->element_type);
	char *value = position - (is_array ? ARR_OVERHEAD_NONULLS(1) : sizeof(VectorHeader));

	if (bytes != position - value + data_bytes)
		return NULL;
	if (is_array)
	{
		*(ArrayType *) value = (ArrayType){.ndim = 1, .elemtype = source->element_type};
		ARR_DIMS((ArrayType *) value)[0] = dims;
		ARR_LBOUND((ArrayType *) value)[0] = 1;
	}
	else
		*(VectorHeader *) value = (VectorHeader){.dims = (int16) dims};
	SET_VARSIZE(value, bytes);
	return value;
}

/* The copy for a TID within the window, or NULL. Scans go through a page in the order of TIDs. */
static char *
find_copy(GjCachedValues *values, int64 tid)
{
	const GjCacheReply *cache = &values->source.link.last;
	size_t stride = GJ_COPY_OFFSET + gj_position_bytes(cache->key.element, cache->dims);

	for (; values->next < values->count; values->next++)
	{
		char *copy = values->buffer->data + values->next * stride;

		if (*(const int64 *) copy >= tid)
			return *(const int64 *) copy == tid ? copy : NULL;
	}
	return NULL;
}

Datum
gj_cached_value(GjCachedValues *values, Datum value)
{
	const Source *source = &values->source;
	const ScanState *scan;
	char *copy;
	int64 tid;

	if (!VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)) ||
		(scan = last_scan(values->plan)) == NULL)
		return value;
	if (scan != source->scan)
		begin_source(values, scan, value);
	if (source->column == InvalidAttrNumber || !holds_pointer(scan, source->column, value))
		return value;
	tid = gj_tid_code(scan->ss_ScanTupleSlot->tts_tid);
	if (((tid < values->first || tid >= values->end) && !move_window(values, tid)) ||
		(copy = find_copy(values, tid)) == NULL ||
		(copy = make_value(source, copy + GJ_COPY_OFFSET, toast_raw_datum_size(value))) == NULL)
		return value;
	values->used++;
	return PointerGetDatum(copy);
}
