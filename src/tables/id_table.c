/*
 * id_table.c
 *		Choosing the layout of a table of ids, and filling its slabs.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/uuid.h"

#include "support/compat.h"
#include "support/ensure.h"
#include "tables/id_table.h"

#define PREFETCH_IDS 16

static pg_attribute_always_inline size_t
text_bytes(const Datum *ids, uint32 rank, uint32 count)
{
	if (count - rank > PREFETCH_IDS)
		__builtin_prefetch(DatumGetPointer(ids[rank + PREFETCH_IDS]));
	return ids[rank] != (Datum) 0 ? VARSIZE_ANY(DatumGetPointer(ids[rank])) : 0;
}

static GjIdTable
lay_out_texts(const Datum *ids, uint32 count)
{
	size_t longest = VARHDRSZ;
	size_t total = 0;

	for (uint32 rank = 0; rank < count; rank++)
	{
		size_t bytes = text_bytes(ids, rank, count);

		CHECK_FOR_INTERRUPTS();
		longest = Max(longest, bytes);
		total += bytes;
	}
	if (longest > GJ_BUFFER_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("an id is too long for parallel workers to return"),
			errdetail("As text it takes %zu bytes, and the limit is %zu.", longest,
					  GJ_BUFFER_BYTES),
			errhint(
				"Use a hash of the value in a view, or set max_parallel_workers_per_gather to 0."));
	return gj_id_table_layout(longest, total / Max(count, 1), GJ_BUFFER_BYTES);
}

/* Copies a text to *next, or to a new slab if it does not fit there. Returns where it is. */
static GjIdPlace
place_text(GjJobHandle *job, GjIdPlace *next, Datum id, size_t bytes)
{
	GjIdPlace place = *next;

	if (place.offset + bytes > GJ_BUFFER_BYTES)
		place = (GjIdPlace){(uint32) gj_client_need_slab(job), 0};
	memcpy(gj_client_slab(job, place.slab) + place.offset, DatumGetPointer(id), bytes);
	*next = (GjIdPlace){place.slab, place.offset + INTALIGN(bytes)};
	return place;
}

GjIdTable
gj_id_table_create(GjJobHandle *job, Oid type, const Datum *ids, uint32 count)
{
	size_t fixed_bytes = type == INT8OID ? sizeof(Datum) : UUID_LEN;
	GjIdTable table = type == TEXTOID
						  ? lay_out_texts(ids, count)
						  : gj_id_table_layout(fixed_bytes, fixed_bytes, GJ_BUFFER_BYTES);
	GjIdPlace next = {.offset = GJ_BUFFER_BYTES};

	GJ_ENSURE(table.slots_per_slab > 0);
	if (type == INT8OID)
		table.kind = GJ_SLOT_BIGINT;
	for (uint32 i = 0; (uint64) i * table.slots_per_slab < count; i++)
	{
		int64 slab = gj_client_need_slab(job);

		table.first_slab = i == 0 ? (uint32) slab : table.first_slab;
		GJ_ENSURE(slab == table.first_slab + i);
	}

	for (uint32 rank = 0; rank < count; rank++)
	{
		char *slot = gj_id_table_slot(&table, job, rank);

		CHECK_FOR_INTERRUPTS();
		if (type == INT8OID)
			*(Datum *) slot = ids[rank];
		else if (ids[rank] == (Datum) 0)
			continue;
		else if (type == UUIDOID)
			memcpy(slot, DatumGetPointer(ids[rank]), UUID_LEN);
		else if (table.kind == GJ_SLOT_BYTES)
			memcpy(slot, DatumGetPointer(ids[rank]), text_bytes(ids, rank, count));
		else
			*(GjIdPlace *) slot = place_text(job, &next, ids[rank], text_bytes(ids, rank, count));
	}
	return table;
}
