/*
 * records.c
 *		Making records, and their sizes and checksums.
 */
#include "postgres.h"

#include "port/pg_crc32c.h"
#include "utils/builtins.h"

#include "common/distance.h"
#include "index/records.h"

StaticAssertDecl(sizeof(GjLogRecord) == GJ_RECORD_STEP, "the format has changed");

size_t
gj_log_record_bytes(const GjLogRecord *record, GjElement element)
{
	uint32 count = record->count;
	size_t body = 0;

	if (record->state != GJ_RECORD_LIVE && record->state != GJ_RECORD_DEAD)
		return 0;
	if (record->kind == GJ_RECORD_POSITION && count > 0 && count <= GJ_MAX_DIMS)
		body = gj_position_bytes(element, (int32) count);
	else if (record->kind == GJ_RECORD_TOMBSTONES && count <= GJ_MOST_TOMBSTONES)
		body = count * sizeof(ItemPointerData);
	else if ((record->kind != GJ_RECORD_NULL && record->kind != GJ_RECORD_OTHER) || count != 0)
		return 0;
	return sizeof(GjLogRecord) + TYPEALIGN(GJ_RECORD_STEP, body);
}

uint32
gj_log_record_crc(const GjLogRecord *record, size_t bytes)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, &record->count, offsetof(GjLogRecord, state) - offsetof(GjLogRecord, count));
	COMP_CRC32C(crc, record + 1, bytes - sizeof(GjLogRecord));
	FIN_CRC32C(crc);
	return crc;
}

/* The factor is odd, and depends on the offset, so that records cannot change places unnoticed. */
void
gj_pass_record(GjLogPlace *place, const GjLogRecord *record, size_t bytes)
{
	place->checksum +=
		(record->crc + UINT64CONST(1)) * (place->offset + 1) * UINT64CONST(0x9e3779b97f4a7c15);
	place->offset += bytes;
}

bool
gj_is_indexable(const GjColumnType *type)
{
	return type != NULL && type->encoding <= GJ_ENCODING_BIT &&
		   (type->open == gj_open_pgvector || type->open == gj_open_array ||
			type->open == gj_open_bits);
}

void
gj_index_position_init(GjPosition *position, Relation index)
{
	Oid oid = TupleDescAttr(RelationGetDescr(index), 0)->atttypid;
	const GjColumnType *type = gj_column_type(oid);

	if (!gj_is_indexable(type))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("a gpujoin index cannot hold type %s", format_type_be(oid)),
			errhint(
				"It takes vector, halfvec, bit strings, and arrays of real or double precision."));
	gj_position_init(position, type->default_metric, gj_column_element(type), 1, &oid);
}

/* Adds a record whose body is zeros. */
static GjLogRecord *
add_record(StringInfo records, GjLogRecord header, GjElement element)
{
	int bytes = (int) gj_log_record_bytes(&header, element);
	GjLogRecord *record;

	enlargeStringInfo(records, bytes);
	record = memset(records->data + records->len, 0, bytes);
	records->len += bytes;
	*record = header;
	return record;
}

static void
seal_last(StringInfo records, GjLogRecord *record)
{
	record->crc = gj_log_record_crc(record, records->data + records->len - (char *) record);
}

/* Adds the open value as a position, or returns NULL if it is not finite. */
static GjLogRecord *
add_position(StringInfo records, const GjPosition *position, GjLogRecord header)
{
	int32 dims = position->values[0].format.dims;
	int before = records->len;
	GjLogRecord *record;

	if (!gj_dims_are_legal(position->metric, dims))
		gj_check_dims(position->metric, dims, psprintf("An indexed value has %d.", dims));
	header.kind = GJ_RECORD_POSITION;
	header.count = dims;
	record = add_record(records, header, position->element);
	if (gj_position_write(position, dims, (char *) (record + 1)) == GJ_FLAW_NONE)
		return record;
	records->len = before;
	return NULL;
}

void
gj_add_entry(StringInfo records, GjPosition *position, ItemPointer tid, NullableDatum value)
{
	GjLogRecord header = {.tid = *tid,
						  .kind = value.isnull ? GJ_RECORD_NULL : GJ_RECORD_OTHER,
						  .state = GJ_RECORD_LIVE};
	GjLogRecord *record = NULL;
	int column;

	if (gj_position_open(position, &value, &column) == GJ_FLAW_NONE)
		record = add_position(records, position, header);
	seal_last(records, record != NULL ? record : add_record(records, header, position->element));
}

void
gj_add_tombstones(StringInfo records, const ItemPointerData *tids, int count)
{
	GjLogRecord header = {.count = count, .kind = GJ_RECORD_TOMBSTONES, .state = GJ_RECORD_LIVE};
	GjLogRecord *record = add_record(records, header, GJ_ELEMENT_F64);

	memcpy(record + 1, tids, count * sizeof(ItemPointerData));
	seal_last(records, record);
}
