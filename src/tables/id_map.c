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
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "support/ensure.h"
#include "support/privileges.h"
#include "tables/id_map.h"

struct GjIdMap
{
	GjRankedIds ranked;
	int width; /* the number of id columns */
	CoercionPathType conversion;
	FmgrInfo function;  /* a cast, or an output function */
	TupleDesc row_type; /* of a key with several columns */
	bool *no_nulls;
	Datum *converted; /* by rank; 0 until the id is first returned. NULL for integer ids. */
	MemoryContext context;
};

static TupleDesc
key_row_type(const GjSource *source)
{
	TupleDesc type = CreateTemplateTupleDesc(source->layout.id_count);

	for (int i = 0; i < type->natts; i++)
		TupleDescInitEntry(type, (AttrNumber) (i + 1), NULL, source->columns[i].type, -1, 0);
	return BlessTupleDesc(type);
}

GjIdMap *
gj_id_map_create(const GjSource *source, Oid id_type, const GjRankedIds *ranked)
{
	GjIdMap *map = palloc0(sizeof(GjIdMap));
	Oid type = source->layout.id_count == 1 ? source->columns[0].type : RECORDOID;
	Oid function = InvalidOid;
	bool is_varlena;

	GJ_ENSURE(source->layout.id_mode == GJ_KEY_RANKED || id_type == TEXTOID);
	if (source->layout.id_mode != GJ_KEY_RANKED)
		return map;

	map->ranked = *ranked;
	map->width = source->layout.id_count;
	map->context = CurrentMemoryContext;
	map->converted =
		palloc_extended(ranked->rank_count * sizeof(Datum), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	if (map->width > 1)
	{
		map->row_type = key_row_type(source);
		map->no_nulls = palloc0(map->width * sizeof(bool));
	}

	map->conversion = find_coercion_pathway(id_type, type, COERCION_EXPLICIT, &function);
	if (map->conversion == COERCION_PATH_FUNC)
		gj_check_execute(function);
	if (map->conversion != COERCION_PATH_RELABELTYPE && map->conversion != COERCION_PATH_FUNC)
		getTypeOutputInfo(type, &function, &is_varlena);
	if (OidIsValid(function))
		fmgr_info(function, &map->function);
	return map;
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

static Datum
convert(GjIdMap *map, const Datum *key)
{
	Datum value = key[0];
	MemoryContext outer;

	if (map->conversion == COERCION_PATH_RELABELTYPE)
		return value;
	if (map->row_type != NULL)
		value = HeapTupleGetDatum(heap_form_tuple(map->row_type, (Datum *) key, map->no_nulls));

	if (map->conversion == COERCION_PATH_FUNC)
		value = call_cast(&map->function, value);
	else
		value = CStringGetTextDatum(OutputFunctionCall(&map->function, value));

	outer = MemoryContextSwitchTo(map->context);
	value = datumCopy(value, false, -1);
	MemoryContextSwitchTo(outer);
	return value;
}

Datum
gj_id_map_get(GjIdMap *map, int64 id)
{
	char digits[MAXINT8LEN + 1];

	if (map->converted == NULL)
		return PointerGetDatum(cstring_to_text_with_len(digits, pg_lltoa(id, digits)));
	if (id < 0 || id >= map->ranked.rank_count)
		elog(ERROR, "the gpujoin engine returned an unknown id");
	if (map->converted[id] == (Datum) 0)
		map->converted[id] =
			convert(map, map->ranked.keys + (size_t) map->ranked.row_of_rank[id] * map->width);
	return map->converted[id];
}
