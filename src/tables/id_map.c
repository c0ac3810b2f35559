/*
 * id_map.c
 *		Converting the engine's ids to the type that the caller asked for.
 *
 * A text id is what casting the key to text gives, so that it can be joined back to its table.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "support/compat.h"
#include "support/ensure.h"
#include "support/privileges.h"
#include "tables/id_map.h"
#include "tables/keys.h"

typedef struct GjPrivateIds
{
	GjRankedIds ranked;
	Oid type;        /* that ids are returned as */
	GjColumn column; /* the first of the id */
	CoercionPathType conversion;
	FmgrInfo function;  /* a cast, or an output function */
	TupleDesc row_type; /* of a key with several columns */
	bool *no_nulls;
	Datum *by_rank; /* 0 until the id is first returned */
	GjKeyMemory *memory;
} GjPrivateIds;

static TupleDesc
key_row_type(const GjSource *source)
{
	TupleDesc type = CreateTemplateTupleDesc(source->layout.id_count);

	for (int i = 0; i < type->natts; i++)
		TupleDescInitEntry(type, (AttrNumber) (i + 1), NULL, source->columns[i].type, -1, 0);
	TupleDescFinalize(type);
	return BlessTupleDesc(type);
}

/* Finds how the key becomes a uuid or a text. */
static void
choose_conversion(GjPrivateIds *ids, const GjSource *source)
{
	Oid type = source->layout.id_count == 1 ? source->columns[0].type : RECORDOID;
	Oid function = InvalidOid;
	bool is_varlena;

	if (source->layout.id_count > 1)
	{
		ids->row_type = key_row_type(source);
		ids->no_nulls = palloc0(source->layout.id_count * sizeof(bool));
	}
	ids->conversion = find_coercion_pathway(ids->type, type, COERCION_EXPLICIT, &function);
	if (ids->conversion == COERCION_PATH_FUNC)
		gj_check_execute(function);
	if (ids->conversion != COERCION_PATH_RELABELTYPE && ids->conversion != COERCION_PATH_FUNC)
		getTypeOutputInfo(type, &function, &is_varlena);
	if (OidIsValid(function))
		fmgr_info(function, &ids->function);
}

GjIdMap
gj_id_map_create(const GjSource *source, Oid id_type, const GjRankedIds *ranked,
				 GjKeyMemory *memory)
{
	size_t bytes = ranked->rank_count * sizeof(Datum);
	MemoryContext outer;
	GjPrivateIds *ids;

	GJ_ENSURE(source->layout.id_mode == GJ_KEY_RANKED || id_type != UUIDOID);
	if (source->layout.id_mode != GJ_KEY_RANKED)
		return (GjIdMap){id_type == TEXTOID ? GJ_IDS_PRINTED : GJ_IDS_AS_GIVEN};

	outer = MemoryContextSwitchTo(memory->context);
	ids = palloc(sizeof(GjPrivateIds));
	*ids = (GjPrivateIds){.ranked = *ranked,
						  .type = id_type,
						  .column = source->columns[0],
						  .by_rank = memset(gj_key_memory_alloc(memory, bytes), 0, bytes),
						  .memory = memory};
	if (id_type != INT8OID)
		choose_conversion(ids, source);
	MemoryContextSwitchTo(outer);
	return (GjIdMap){GJ_IDS_PRIVATE, ranked->rank_count, .private_ids = ids};
}

/* Calls a cast function, which may also take a type modifier and whether the cast is explicit. */
static Datum
call_cast(FmgrInfo *function, Datum value)
{
	if (function->fn_nargs == 1)
		return FunctionCall1Coll(function, DEFAULT_COLLATION_OID, value);
	if (function->fn_nargs == 2)
		return FunctionCall2Coll(function, DEFAULT_COLLATION_OID, value, Int32GetDatum(-1));
	return FunctionCall3Coll(function, DEFAULT_COLLATION_OID, value, Int32GetDatum(-1),
							 BoolGetDatum(true));
}

/* Makes the text of a key that is not one, in the map's memory. Leaves garbage behind. */
static Datum
print_key(GjPrivateIds *ids, const Datum *key)
{
	Datum value = key[0];
	const struct varlena *printed;

	if (ids->row_type != NULL)
		value = HeapTupleGetDatum(heap_form_tuple(ids->row_type, (Datum *) key, ids->no_nulls));
	if (ids->conversion == COERCION_PATH_FUNC)
		printed = PG_DETOAST_DATUM_PACKED(call_cast(&ids->function, value));
	else
		printed = cstring_to_text(OutputFunctionCall(&ids->function, value));
	return PointerGetDatum(memcpy(gj_key_memory_alloc(ids->memory, VARSIZE_ANY(printed)), printed,
								  VARSIZE_ANY(printed)));
}

static inline bool
is_printed(const GjPrivateIds *ids)
{
	return ids->type != INT8OID && ids->conversion != COERCION_PATH_RELABELTYPE;
}

static inline Datum
id_of_row(GjPrivateIds *ids, uint32 row)
{
	const Datum *key = ids->ranked.keys + (size_t) row * ids->ranked.stride;

	if (is_printed(ids))
		return print_key(ids, key);
	return ids->type == INT8OID ? Int64GetDatum(gj_integer_key(&ids->column, key[0])) : key[0];
}

Datum
gj_id_map_convert(const GjIdMap *map, int64 id)
{
	GjPrivateIds *ids = map->private_ids;
	char digits[MAXINT8LEN + 1];

	if (map->kind == GJ_IDS_PRINTED)
		return PointerGetDatum(cstring_to_text_with_len(digits, pg_lltoa(id, digits)));
	if ((uint64) id >= map->rank_count)
		elog(ERROR, "the gpujoin engine returned an unknown id");
	if (ids->by_rank[id] == (Datum) 0)
	{
		GJ_ENSURE(ids->ranked.row_of_rank[id] != GJ_NO_ROW);
		ids->by_rank[id] = id_of_row(ids, ids->ranked.row_of_rank[id]);
	}
	return ids->by_rank[id];
}

GjIdMap
gj_id_map_share(const GjIdMap *map)
{
	GjPrivateIds *ids = map->private_ids;
	MemoryContext garbage;
	MemoryContext outer;

	if (map->kind != GJ_IDS_PRIVATE)
		return *map;
	garbage = AllocSetContextCreate(CurrentMemoryContext, "gpujoin id", ALLOCSET_SMALL_SIZES);
	outer = MemoryContextSwitchTo(garbage);
	for (uint64 rank = 0; rank < map->rank_count; rank++)
	{
		CHECK_FOR_INTERRUPTS();
		if (ids->ranked.row_of_rank[rank] != GJ_NO_ROW)
			ids->by_rank[rank] = id_of_row(ids, ids->ranked.row_of_rank[rank]);
		if (is_printed(ids))
			MemoryContextReset(garbage);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(garbage);
	return (GjIdMap){
		GJ_IDS_SHARED, map->rank_count,
		gj_id_table_create(ids->memory->job, ids->type, ids->by_rank, (uint32) map->rank_count)};
}
