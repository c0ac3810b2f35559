/*
 * id_map.h
 *		From the int64s that the engine returns to ids of type uuid or text.
 */
#ifndef GPUJOIN_TABLES_ID_MAP_H
#define GPUJOIN_TABLES_ID_MAP_H

#include "tables/source.h"

/* One table's ranked ids. */
typedef struct GjRankedIds
{
	int64 rank_count;
	uint32 *row_of_rank;
	const Datum *keys; /* row after row */
} GjRankedIds;

typedef struct GjIdMap GjIdMap;

/* The map lives in the current memory context. Integer ids need no ranks. */
extern GjIdMap *gj_id_map_create(const GjSource *source, Oid id_type, const GjRankedIds *ranked);

/* The result may be allocated in the current memory context. */
extern Datum gj_id_map_get(GjIdMap *map, int64 id);

#endif
