/*
 * id_map.h
 *		From the int64s that the engine returns to ids of type uuid or text.
 */
#ifndef GPUJOIN_TABLES_ID_MAP_H
#define GPUJOIN_TABLES_ID_MAP_H

#include "tables/source.h"

/* One table's ids, after ranks.c has replaced them by their ranks. */
typedef struct GjRankedIds
{
	int64 rank_count;
	uint32 *row_of_rank; /* set only for the ranks that this table has */
	const Datum *keys;   /* the id columns' values, row after row */
} GjRankedIds;

typedef struct GjIdMap GjIdMap;

/* Makes a map to id_type in the current memory context. "ranked" is ignored for integer ids. */
extern GjIdMap *gj_id_map_create(const GjSource *source, Oid id_type, const GjRankedIds *ranked);

/* The uuid or text for an id from the engine. It may be allocated in the current memory context. */
extern Datum gj_id_map_get(GjIdMap *map, int64 id);

#endif
