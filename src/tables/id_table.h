/*
 * id_table.h
 *		One table's ids by rank, in slabs, where every process of a job can read them.
 *
 * common/sorted_ids.h has the layout.
 */
#ifndef GPUJOIN_TABLES_ID_TABLE_H
#define GPUJOIN_TABLES_ID_TABLE_H

#include "client/job.h"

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
