/*
 * records.h
 *		The records of an index's log.
 */
#ifndef GPUJOIN_INDEX_RECORDS_H
#define GPUJOIN_INDEX_RECORDS_H

#include "lib/stringinfo.h"

#include "columns/position.h"
#include "index/pages.h"

typedef enum GjRecordKind
{
	GJ_RECORD_POSITION = 1,
	GJ_RECORD_NULL = 2,
	GJ_RECORD_OTHER = 3,
	GJ_RECORD_TOMBSTONES = 4
} GjRecordKind;

/* They differ in every bit, so that damage is unlikely to turn one into the other. */
#define GJ_RECORD_LIVE 0x5a
#define GJ_RECORD_DEAD 0xa5

#define GJ_MOST_TOMBSTONES 1024 /* of one record */

/* A record's header. Its body follows. */
typedef struct GjLogRecord
{
	uint32 crc;
	uint32 count;
	ItemPointerData tid;
	uint8 kind;
	uint8 state;
} GjLogRecord;

/* The size of a whole record, or 0 if its header is impossible. */
extern size_t gj_log_record_bytes(const GjLogRecord *record, GjElement element);

extern uint32 gj_log_record_crc(const GjLogRecord *record, size_t bytes);

/* Moves a place's offset and checksum past a record. */
extern void gj_pass_record(GjLogPlace *place, const GjLogRecord *record, size_t bytes);

static inline bool
gj_is_live_entry(const GjLogRecord *record)
{
	return record->kind != GJ_RECORD_TOMBSTONES && record->state == GJ_RECORD_LIVE;
}

/* Copies an entry's position of floats as doubles. */
static inline void
gj_widen_position(const GjLogRecord *entry, double *target)
{
	for (uint32 i = 0; i < entry->count; i++)
		target[i] = ((const float *) (entry + 1))[i];
}

/* Whether an index can hold a type, which may be NULL. */
extern bool gj_is_indexable(const GjColumnType *type);

/* Prepares to read the values of an index's column. Raises an error if it cannot be indexed. */
extern void gj_index_position_init(GjPosition *position, Relation index);

/* These add a record to a string of them. The first may detoast into the current context. */
extern void gj_add_entry(StringInfo records, GjPosition *position, ItemPointer tid,
						 NullableDatum value);
extern void gj_add_tombstones(StringInfo records, const ItemPointerData *tids, int count);

#endif
