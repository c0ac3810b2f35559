/*
 * ranks.h
 *		Replacing the ids and groups that are not integers by their ranks.
 */
#ifndef GPUJOIN_TABLES_RANKS_H
#define GPUJOIN_TABLES_RANKS_H

#include "tables/id_map.h"
#include "tables/read.h"

/*
 * Ranks the keys in the buffers that "reads" have put into a job, and writes the ranks into the
 * records. Sets each side's map, which may need id_memory. Raises an error if an id repeats.
 */
extern void gj_rank_keys(GjKeyMemory *id_memory, const GjJoinRequest *request,
						 const GjSource *sources, const GjTableRead reads[GJ_SIDE_COUNT],
						 GjIdMap maps[GJ_SIDE_COUNT]);

#endif
