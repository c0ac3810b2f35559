/*
 * engine_ranks.h
 *		Having the engine's threads rank a table's uuid or text ids.
 */
#ifndef GPUJOIN_TABLES_ENGINE_RANKS_H
#define GPUJOIN_TABLES_ENGINE_RANKS_H

#include "tables/id_map.h"

/*
 * Ranks the ids of a side that has so many records, and sets *map. Returns false if the leader must
 * rank them itself. Raises an error if an id repeats.
 */
extern bool gj_rank_in_engine(GjJobHandle *job, const GjJoinRequest *request,
							  const GjSource *source, GjSide side, int64 records, GjIdMap *map);

#endif
