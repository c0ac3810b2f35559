/*
 * id_map.h
 *		From the int64s that the engine returns to the ids that the caller asked for.
 */
#ifndef GPUJOIN_TABLES_ID_MAP_H
#define GPUJOIN_TABLES_ID_MAP_H

#include "tables/id_table.h"
#include "tables/key_memory.h"
#include "tables/source.h"

#define GJ_NO_ROW PG_UINT32_MAX

/* One table's ids, after ranks.c has replaced them by their ranks. */
typedef struct GjRankedIds
{
	int64 rank_count;
	uint32 *row_of_rank; /* GJ_NO_ROW for a rank that only the other table has */
	const Datum *keys;   /* row after row, each beginning with the id columns' values */
	int stride;          /* values in a row */
} GjRankedIds;

typedef enum GjIdMapKind
{
	GJ_IDS_AS_GIVEN, /* the engine's integers are the ids */
	GJ_IDS_PRINTED,  /* their digits are */
	GJ_IDS_PRIVATE,  /* they are ranks, and the ids are in the leader's memory */
	GJ_IDS_SHARED    /* they are ranks, and the ids are in a GjIdTable */
} GjIdMapKind;

/* Unless its kind is GJ_IDS_PRIVATE, a copy of a map serves in any process of the job. */
typedef struct GjIdMap
{
	GjIdMapKind kind;
	uint64 rank_count;
	GjIdTable table;
	struct GjPrivateIds *private_ids;
} GjIdMap;

/* Makes a map to id_type, which lasts as long as "memory". "ranked" is ignored for integer ids. */
extern GjIdMap gj_id_map_create(const GjSource *source, Oid id_type, const GjRankedIds *ranked,
								GjKeyMemory *memory);

/* A map that gives the same ids, but in any process, and after its GjKeyMemory has been freed. */
extern GjIdMap gj_id_map_share(const GjIdMap *map);

/* The slow path of gj_id_map_get(). */
extern Datum gj_id_map_convert(const GjIdMap *map, int64 id);

/* Whether gj_id_map_get() may allocate in the current memory context. */
static inline bool
gj_id_map_allocates(const GjIdMap *map)
{
	return map->kind == GJ_IDS_PRINTED || map->kind == GJ_IDS_PRIVATE;
}

/* The bigint, uuid or text for an id from the engine. */
static inline Datum
gj_id_map_get(const GjIdMap *map, GjJobHandle *job, int64 id)
{
	if (map->kind == GJ_IDS_AS_GIVEN)
		return Int64GetDatum(id);
	if (map->kind == GJ_IDS_SHARED && likely((uint64) id < map->rank_count))
		return gj_id_table_get(&map->table, job, (uint32) id);
	return gj_id_map_convert(map, id);
}

#endif
