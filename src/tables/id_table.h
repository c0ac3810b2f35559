/*
 * id_table.h
 *		One table's ids by rank, in slabs, where every process of a job can read them.
 *
 * Each rank has a slot, and all slots are of one size, so finding an id takes no look-up. If the
 * ids differ too much in length for that, a slot instead says where in further slabs its id is.
 */
#ifndef GPUJOIN_TABLES_ID_TABLE_H
#define GPUJOIN_TABLES_ID_TABLE_H

#include "client/job.h"

typedef enum GjSlotKind
{
	GJ_SLOT_BIGINT,
	GJ_SLOT_BYTES, /* a uuid, or a text with its header */
	GJ_SLOT_PLACE  /* a GjIdPlace */
} GjSlotKind;

typedef struct GjIdPlace
{
	uint32 slab;
	uint32 offset;
} GjIdPlace;

/* It holds no pointers. */
typedef struct GjIdTable
{
	GjSlotKind kind;
	uint32 slot_bytes;
	uint32 slots_per_slab;
	uint32 first_slab; /* the slots' slabs have consecutive numbers */
} GjIdTable;

/*
 * Copies ids of type bigint, uuid or text into new slabs. A NULL pointer among them is a rank that
 * the table does not have. Only one process of the job may be adding slabs.
 */
extern GjIdTable gj_id_table_create(GjJobHandle *job, Oid type, const Datum *ids, uint32 count);

static inline char *
gj_id_table_slot(const GjIdTable *table, GjJobHandle *job, uint32 rank)
{
	return gj_client_slab(job, table->first_slab + rank / table->slots_per_slab) +
		   (size_t) (rank % table->slots_per_slab) * table->slot_bytes;
}

/* The id with a rank. It is valid until the job's connection closes. */
static inline Datum
gj_id_table_get(const GjIdTable *table, GjJobHandle *job, uint32 rank)
{
	const char *slot = gj_id_table_slot(table, job, rank);
	const GjIdPlace *place = (const GjIdPlace *) slot;

	if (table->kind == GJ_SLOT_BYTES)
		return PointerGetDatum(slot);
	if (table->kind == GJ_SLOT_BIGINT)
		return *(const Datum *) slot;
	return PointerGetDatum(gj_client_slab(job, place->slab) + place->offset);
}

#endif
